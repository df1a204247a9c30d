"""Keeping notices for a caller that has no terminal."""

from spk_snap.core.reporter import Reporter


class Notices(Reporter):
    def __init__(self) -> None:
        self._texts: list[str] = []

    def notice(self, text: str) -> None:
        self._texts.append(text)

    def take(self) -> list[str]:
        """Those since the last call, each once."""
        texts, self._texts = self._texts, []
        return list(dict.fromkeys(texts))
