"""Standard errors, tests and figures of a classical fit."""
