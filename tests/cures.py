"""Follow the cures that a message offers, as its reader would."""

import ast
import re
import shlex

import pytest

from migrata import InputError


def keywords(message):
    """Each option in a message from Python, as keywords."""
    found = re.findall(r'(\w+)=(\{.*?\}|\[.*?\]|".*?"|True|[\d.]*\d)', str(message))
    return [{name: ast.literal_eval(value)} for name, value in found]


def flags(message):
    """Each option in a message from the command line, as arguments."""
    found = re.findall(r"--(?:keep-outliers|skip-bad-rows)|--[a-z-]+ (?:'[^']*'|[^\s']*[^\s.,'])", message)
    return [shlex.split(text) for text in found]


def asked(call, match=None):
    """What `call(**options)` gives under each cure for the question that it asks without any."""
    with pytest.raises(InputError, match=match) as question:
        call()
    cures = keywords(question.value)
    assert cures, question.value
    return [call(**cure) for cure in cures]
