"""The Celery app, and the publisher that sends it tasks."""
