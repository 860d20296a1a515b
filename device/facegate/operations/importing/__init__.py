"""People from elsewhere: a spreadsheet (`people_import`) or another system (`people_sync`).

An import's steps are columns, rows, matching, decision, plan, photos and report.
"""
