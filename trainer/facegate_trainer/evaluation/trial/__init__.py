"""Analysis of a field trial's export."""
