"""Sending each token through several chains of filters."""

from collections.abc import Iterator
from dataclasses import replace

from esplan.runtime.errors import Unsupported
from esplan.schema.analysis.analyzer import filter_words
from esplan.schema.analysis.options import Options, token_filter
from esplan.schema.analysis.tokens import Filter, Token, expanding


@token_filter("multiplexer")
def multiplexer(options: Options) -> Filter:
    chains = [
        [_branch_step(options, name.strip()) for name in chain.split(",")]
        for chain in options.texts("filters")
    ]
    preserve = options.flag("preserve_original", True)

    def expand(token: Token) -> Iterator[Token]:
        terms = [new.term for chain in chains for new in filter_words([token.term], chain)]
        return map(token.with_term, dict.fromkeys([token.term] * preserve + terms))

    return replace(expanding(expand), parses_synonyms=False)


def _branch_step(options: Options, name: str) -> Filter:
    if options.analysis.type_of("filter", name) != "multiplexer":
        step = options.analysis.build("filter", token_filter, name, options.before)
        if step.local:
            return step
    raise Unsupported(f"the filter [{name}] inside a multiplexer")
