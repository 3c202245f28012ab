"""The failure that is reported to the user as a sentence."""


class BenchError(Exception):
    pass
