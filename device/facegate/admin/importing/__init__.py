"""The steps of `people_import`: columns, rows, matching, plan, photos, apply and report."""
