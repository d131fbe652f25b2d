"""Everything that fitline says to people: a key and its values, worded for whoever asked."""

from fitline.messages.message import Audience, Message, note, verbatim, wanted
from fitline.messages.options import Option, named, option, read_option
from fitline.messages.quoting import listing, quote

__all__ = [
    "Audience",
    "Message",
    "Option",
    "listing",
    "named",
    "note",
    "option",
    "quote",
    "read_option",
    "verbatim",
    "wanted",
]
