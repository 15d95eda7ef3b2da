"""Turns a `Query` into a `Search`, which holds no engine's syntax."""

from collections.abc import Awaitable, Callable, Iterator

import msgspec

from m365index.model.documents import Query, Results
from m365index.model.filetypes import extensions_of
from m365index.sinks.language import named
from m365index.sinks.language.conditions import (
    EVERYTHING,
    LAST_SECOND,
    NOTHING,
    Condition,
    OneOf,
    Period,
    Tokens,
    all_of,
    any_of,
    is_scored,
    leaves,
)
from m365index.sinks.language.languages import evidence, is_stop_word
from m365index.sinks.language.syntax import MAX_CHARACTERS as MAX_CHARACTERS
from m365index.sinks.language.syntax import Both, Either, Filter, Node, Not, read
from m365index.sinks.language.terms import Term, finding, resembling
from m365index.sinks.language.values import MAX_VALUES as MAX_VALUES
from m365index.sinks.language.values import labels, span_of

MAX_RESULTS = 10_000
"""How deep paging goes: the default window of OpenSearch and Elasticsearch."""
MAX_FACET_VALUES = 10_000
FACETS = ("type", "site", "author")

_MAX_RANGES = 20
_MAX_CLAUSES = 700
"""Lucene takes 1,024 in a query, the filter's included."""


class Search(msgspec.Struct, frozen=True, kw_only=True):
    condition: Condition
    sought: tuple[Term, ...] = ()
    """What a hit highlights."""
    newest_first: bool = False
    offset: int = 0
    limit: int = 0
    facets: dict[str, int] = {}
    """Fields to count by, each with the most values to give."""
    room: int | None = None
    """Whole documents past those that are `fitting` need not be read."""


Run = Callable[[Search], Awaitable[Results]]
"""Searches one index as one person. Its facets are by field, as `Search.facets` names them."""


def tree_of(query: Query) -> Both:
    return read(query.text, (*query.named_facets, *query.named))


def parse(query: Query) -> Search:
    """For the documents that have every word."""
    tree = tree_of(query)
    impossible = not tree.inner and query.text.strip("* \t\r\n")  # such as punctuation alone
    return search_for(query, tree, NOTHING if impossible else condition_of(tree))


def any_word(query: Query) -> Search:
    """For the documents that have any word, the best match first. Filters, exclusions and quotes still hold."""
    tree = tree_of(query)
    loose = telling(loose_terms(tree))
    kept = Both(tuple(node for node in tree.inner if not (isinstance(node, Term) and _is_loose(node))))
    budget = _Budget()
    firm = _condition(kept, budget.finding)
    ranked = [each for each in dict.fromkeys(map(resembling, loose)) if budget.affords(each)]
    condition = all_of([firm, any_of(ranked)]) if loose else firm if tree.inner else NOTHING
    return search_for(query, Both((kept, *loose)), condition)


def search_for(query: Query, tree: Node, condition: Condition) -> Search:
    offset = min(max(query.offset, 0), MAX_RESULTS)
    return Search(
        condition=all_of([condition, *filters(query)]),
        sought=tuple(term for term in _sought(tree) if term.field in ("", "title")),
        newest_first=query.order == "newest" or not is_scored(condition),
        offset=offset,
        limit=min(max(query.limit, 0), MAX_RESULTS - offset),
    )


def condition_of(tree: Node) -> Condition:
    return _condition(tree, _Budget().finding)


def loose_terms(tree: Both) -> list[Term]:
    """The plain words, which a related document may lack and a suggestion may change."""
    return [node for node in tree.inner if isinstance(node, Term) and _is_loose(node)]


def telling(terms: list[Term]) -> list[Term]:
    """Without such words as `what` and `the`, unless nothing else is there."""
    lowered = [term.bare.lower() for term in terms]
    # One word proves little: `war` and `die` are stop words in German.
    language = next((language for language, count in evidence(lowered) if count > 1), "en")
    return [term for term, word in zip(terms, lowered, strict=True) if not is_stop_word(word, language)] or terms


def _is_loose(term: Term) -> bool:
    return not (term.field or term.exact or term.literal[1])


class _Budget:
    """Words past it are sought only as they were typed."""

    def __init__(self) -> None:
        self._left = _MAX_CLAUSES

    def affords(self, condition: Condition) -> bool:
        clauses = sum(len(leaf.tokens) + 1 if isinstance(leaf, Tokens) else 1 for leaf in leaves(condition))
        self._left -= clauses * (affordable := clauses <= self._left)
        return affordable

    def finding(self, term: Term) -> Condition:
        return forgiving if self.affords(forgiving := finding(term)) else finding(term, exactly=True)


def _condition(node: Node, find: Callable[[Term], Condition]) -> Condition:
    match node:
        case Term():
            return find(node)
        case Not(inner):
            return all_of([], [_condition(inner, find)])
        case Either(options):
            return any_of(_condition(each, find) for each in options)
        case Both(parts):
            # A document has one type, so `type:pdf type:docx` can only mean either.
            types = [each for each in parts if isinstance(each, Filter) and each.name == "type"]
            others = [_condition(each, find) for each in parts if each not in types]
            return all_of([*others, any_of(map(_filter, types)) if types else EVERYTHING])
        case Filter():
            return _filter(node)


def _filter(node: Filter) -> Condition:
    if node.name == "type":
        kinds = (part.lstrip("*.").lower() for part in node.value.split(","))
        return OneOf("type", labels(extension for kind in kinds for extension in extensions_of(kind)))
    if node.name in ("after", "before") and (span := span_of(node.value)):
        return _period(span[0], None) if node.name == "after" else _period(None, span[0])
    return named.finding(node.name, node.value)


def _sought(node: Node) -> Iterator[Term]:
    if isinstance(node, Term):
        yield node
    elif isinstance(node, Both | Either):
        for inner in node.inner:
            yield from _sought(inner)


def filters(query: Query) -> list[Condition]:
    """What the query asks for beside its text."""
    chosen = [
        OneOf("type", labels(value.lower().lstrip("*.") or value for value in query.types)),
        OneOf("site", labels(query.sites)),
        OneOf("author", labels(query.authors)),
        OneOf("virtual_hosts", labels([query.virtual_host] if query.virtual_host else [])),
    ]
    found: list[Condition] = [choice for choice in chosen if choice.values]
    found += [_any_named(name, asked) for name, values in query.named.items() if (asked := labels(values))]
    if query.modified_from is not None or query.modified_before is not None:
        found.append(_period(query.modified_from, query.modified_before))
    return found


def _any_named(name: str, values: tuple[str, ...]) -> Condition:
    ranges = [named.finding(name, value) for value in list(filter(named.is_range, values))[:_MAX_RANGES]]
    return any_of([OneOf("named_values", tuple(named.counted(name, value) for value in values)), *ranges])


def _period(start: float | None, end: float | None) -> Condition:
    def bounded(moment: float) -> float:
        return min(LAST_SECOND, max(1.0, moment))

    period = Period(bounded(start or 0), LAST_SECOND if end is None else bounded(end))
    return period if period.start < period.end else NOTHING
