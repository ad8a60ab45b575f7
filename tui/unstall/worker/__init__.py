"""The worker: schedule, ladder, prompts, checks and budgets."""
