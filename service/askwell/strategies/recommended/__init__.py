"""The strategy to take without thinking, and the second opinion that guides it."""
