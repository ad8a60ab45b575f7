"""Lets commands commit, and keeps them from planting programs in a repository or destroying its history."""
