"""Fills in a server's form from the answers that were given beforehand."""

from contextlib import suppress

from mcpprobe.diagnose.questions import unanswered
from mcpprobe.model.answerer import ELICITATION
from mcpprobe.model.problem import Failure, UsageError
from mcpprobe.schema import queries
from mcpprobe.schema.arguments import Arguments, check_arguments
from mcpprobe.schema.dotted_keys import ObjectMembers
from mcpprobe.schema.validate import TooCostly
from mcpprobe.text.jsontext import JsonObject
from mcpprobe.text.words import did_you_mean


def fill_in_form(values: Arguments, question: JsonObject) -> JsonObject:
    schema = question.get("requestedSchema")
    fields = ObjectMembers(schema, schema, is_top=True)
    listed, given = fields.listed, values.by_key
    # Other keys may be meant for a later question.
    own = {key: texts for key, texts in given.items() if fields.split(key)[0] in listed}
    try:
        content = Arguments(queries.defaults(schema), own).typed(schema)
        with suppress(TooCostly):
            check_arguments(content, schema, "the question", "")
        for key in given.keys() - own.keys():
            if nearest := did_you_mean(key, listed.keys() - own.keys()):
                raise UsageError(f"the question has no field {key}. {nearest}")
    except UsageError as error:
        why = error.problem.message[0].upper() + error.problem.message[1:]
        raise Failure(unanswered(ELICITATION, question, why)) from None
    return content
