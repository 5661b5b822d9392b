"""What workers do: run trials, share slow steps, prepare queries and recover lost work."""
