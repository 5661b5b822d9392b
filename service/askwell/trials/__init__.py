"""From a specification and its data to checked, running trials."""
