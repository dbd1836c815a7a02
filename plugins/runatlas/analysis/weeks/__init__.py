"""What happened in each ISO week, added up from small parts that each session keeps in its summary."""
