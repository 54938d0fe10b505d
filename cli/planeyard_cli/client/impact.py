"""Sends writes, and shows their impact on standard error, so that a verb's result stays as scripts know it."""

from planeyard_cli.client.errors import CommandError, Exit
from planeyard_cli.client.options import ChangeOptions, confirm
from planeyard_cli.client.output import print_stderr, warn
from planeyard_cli.client.rest import Json, call

Body = Json | bytes | None


def write(method: str, path: str, body: Body, options: ChangeOptions, query: Json | None = None) -> Json:
    """With --dry-run it shows the impact, unless the verb prints the whole answer, which has that."""
    answer = call(method, path, body, dryRun=options.dry_run, **query or {})
    if options.dry_run:
        print_stderr("This is a dry run. Nothing is stored, and nothing starts.")
    if options.output == "table":
        show_impact(answer)
    return answer


def write_after_preview(
    method: str, path: str, body: Body, options: ChangeOptions, query: Json | None = None, question: str | None = None
) -> Json:
    """Shows the impact, asks the question if there is one and a terminal to ask on, and then writes."""
    if not options.dry_run:
        try:
            show_impact(call(method, path, body, dryRun=True, **query or {}))
        except CommandError as error:
            # The write would meet a refusal too. A failure of the server may lie in the dry run alone.
            if error.code != Exit.FAILED:
                raise
            warn(f"The impact is not known, since the dry run has failed. {error.lines[0]}")
    if question:
        confirm(question, options, yes=False)
    return write(method, path, body, options, query)


def show_impact(answer: Json) -> None:
    if impact := answer.get("impact"):
        print_stderr(f"impact: {impact['summary']}")
        for change in impact["changes"]:
            print_stderr(f"  {_described(change)}")
        for warning in impact["warnings"]:
            warn(warning, indent="  ")


def _described(change: Json) -> str:
    subject, field, before, after = map(change.get, ("subject", "field", "before", "after"))
    if field is None:
        # This is the last part of an event's type, such as `created` or `redelivery_requested`.
        *noun, verb = (after or "changed").strip('"').split("_")
        return f"{subject}: " + " ".join([*noun, "would be", verb])
    if before is None and after is None:
        return f"{subject}: {field} changes"
    return f"{subject}: {field}: {before or 'none'} -> {after or 'none'}"
