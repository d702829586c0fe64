"""Text that shows itself well in a notebook and in a terminal."""

from typing import Any

from pygments import highlight, token
from pygments.formatters import HtmlFormatter, TerminalFormatter
from pygments.lexer import RegexLexer, bygroups, words
from pygments.lexers import get_lexer_by_name

from ssagrad.inspection.graph import draw

KEYWORDS = "return give next if then else for while body try except raise yield".split()


class IrLexer(RegexLexer):
    tokens = {
        "root": [
            (r"#.*", token.Comment),
            (r"(fn)( )(\w+)", bygroups(token.Keyword, token.Text, token.Name.Function)),
            (r"%[\w.]+\*", token.Name.Exception),
            (r"%[\w.]+", token.Name.Variable),
            (r"(: )([\w|]+(?:\[[:,]*\])?)", bygroups(token.Text, token.Comment)),
            (r"""'(\\.|[^'\\\n])*'|"(\\.|[^"\\\n])*["]""", token.String),
            (words(KEYWORDS, suffix=r"\b"), token.Keyword),
            (r"-?\d[\d.]*(e[-+]?\d+)?", token.Number),
            (r"\w+|.|\n", token.Text),
        ]
    }


def lexer_for(stage: str) -> Any:
    name = {"python": "python", "native": "python", "formula": "python", "graph": "dot", "report": "text"}.get(stage)
    return get_lexer_by_name(name, stripnl=False) if name else IrLexer(stripnl=False)


class Dump(str):
    """The text of one stage. Jupyter finds the methods for richer forms by their names."""

    stage, latex = "report", None

    @classmethod
    def of(cls, text: str, stage: str, latex: Any = None) -> "Dump":
        dump = cls(text)
        dump.stage, dump.latex = stage, latex
        return dump

    def coloured(self) -> str:
        """The text with the escape codes of a terminal."""
        return highlight(str(self), lexer_for(self.stage), TerminalFormatter())

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, str]:
        if self.latex:
            return {"text/latex": self.latex}
        if self.stage == "graph" and (picture := draw(self)):
            return {"image/svg+xml": picture}
        return {"text/html": highlight(str(self), lexer_for(self.stage), HtmlFormatter(noclasses=True))}
