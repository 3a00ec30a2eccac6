"""How tasks reach a worker and answers return: Celery and Redis."""
