"""What documentation writes in place of an address, a home folder or a password. The audit lets these pass."""

import re

_ANYONE = r"(?:(?:your|my|some)[-_.]?)?(?:user[-_.]?name|user|name|login)|you|me|someone|example|foo"
_BY_RULE = {
    # RFC 2606 reserves the example domains, so they are nobody's.
    "email": r".*(?:@|%40)(?:(?:.*\.)?example\.(?:com|org|net)|.*\.(?:example|test|invalid|localhost))"
    rf"|(?:{_ANYONE})(?:@|%40)(?:your|my)?-?(?:domain|company|host|email)\.\w+",
    "home-folder": rf".*(?:home|users)(?:[\\/-]|%2F|%5C)+(?:{_ANYONE}|runner|ubuntu|vscode|node|app)|/root",
    "cloud-account": r"123456789012|111122223333|0{12}|(?:my|your|example)-project(?:-id)?|[0-]{36}",
}
_SECRET = (
    r"(?:(?:your|my|some|example)[-_]?)?(?:pass(?:word|wd)?|pwd?|secret|token|(?:api[-_]?)?key)(?:[-_]here)?"
    r"|change[-_]?me|example|AKIA\w{9}EXAMPLE|[\w/]{30}EXAMPLEKEY"
)


def is_placeholder(rule: str, value: str) -> bool:
    """Whether what an audit's rule found only stands in for something private."""
    if rule == "redact":
        return False
    return re.fullmatch(_BY_RULE.get(rule, _SECRET), value, re.IGNORECASE) is not None
