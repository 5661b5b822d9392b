"""From finished trials to what people read: the dashboard, its figures and its tables."""
