"""Keeps secrets out of all that goes to a model, the journal, the notes, the screen and notifications."""

from unstall.masking.masker import MASK, MaskedValueError, Masker
from unstall.masking.recognising import is_secret

__all__ = ["MASK", "MaskedValueError", "Masker", "is_secret"]
