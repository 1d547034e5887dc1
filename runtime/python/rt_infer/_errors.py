"""The exceptions. The native module raises the first four by name."""


class Error(Exception):
    """Any failure of librt, such as a damaged file. The message names the cause and the remedy."""


class ArgumentError(Error, ValueError):
    """An argument does not fit the model, such as an input of the wrong name, type or shape."""


class CancelledError(Error):
    """Session.cancel() stopped the run."""


class LimitError(Error):
    """The model needs more memory or work than the limits that it was opened with."""


class ConversionError(Error):
    """The converter refused the model, the data or an option."""


class ConversionWarning(UserWarning):
    """Something is probably a mistake, but the model was converted."""


class TruncationWarning(UserWarning):
    """A text has more tokens than the model reads, so a part of it was left out."""
