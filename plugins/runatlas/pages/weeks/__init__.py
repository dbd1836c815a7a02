"""The weeks as pages, and one week as text and JSON. All are made from the same figures and tables."""
