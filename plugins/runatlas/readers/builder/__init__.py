"""The one builder. It makes turns, pairs calls, keeps todos, settles outcomes, sets the clock and guards labels."""
