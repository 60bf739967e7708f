"""The content of results: text as it is, and a line in place of each thing that is not text."""

import base64
import itertools
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from mcpprobe import files
from mcpprobe.model.problem import Cause, Failure, Problem
from mcpprobe.render import escape
from mcpprobe.render.reporter import Reporter
from mcpprobe.text import jsontext, words
from mcpprobe.text.jsontext import Json, JsonObject, as_object, as_text, dig
from mcpprobe.text.structured_content import repeats


class ContentPrinter:
    def __init__(self, reporter: Reporter, folder: Path | None, output: str | None = None) -> None:
        """`folder` is that of `--save`, and `output` the file of `-o`."""
        self._reporter, self._terminal = reporter, reporter.terminal
        self._is_output_stdout = output is not None and files.is_stdout(output)
        # A terminal never gets a server's bytes as they are.
        is_terminal = self._is_output_stdout and self._terminal.stdout.is_terminal
        self._folder, self._output = folder, None if is_terminal else output
        self._has_drawn = False
        self.failed_to_save = False
        """Whether a file could not be written. The user has been told."""

    def tool_result(self, result: JsonObject) -> None:
        blocks = result.get("content", [])
        if self._delivered_to_output(result, blocks) or self._printed_as_json(result, blocks):
            return
        for block in blocks:
            self._block(block)
        structured = result.get("structuredContent")
        texts = [block["text"] for block in blocks if block["type"] == "text"]
        # A picture's structured content is often its base64 again, which would scroll it away.
        if structured is not None and not texts and not self._has_drawn:
            self._terminal.output_json(structured)
        elif structured is not None and not repeats(structured, texts):
            self._reporter.note("The result has structured content too; --json shows it.")
        if result.get("isError"):
            self._reporter.note("The tool reported an error.")

    def model_result(self, result: JsonObject, sent: JsonObject) -> None:
        """Print what a host's model is sent of a result. `--save` writes the server's own data."""
        try:
            self._save_all(result.get("content", []))
            is_written = self._write_output(result, result.get("content", [])) is not None
        except Failure:
            self._model_json(result, sent)
            raise
        if is_written and self._is_output_stdout:
            return
        if self._model_json(result, sent):
            return
        for block in sent["content"]:
            if block["type"] == "text":
                self._terminal.output_text(block["text"], end_line=True)
            else:
                self._placeholder(f"image {block['mimeType']}")
        if not sent["content"]:
            self._reporter.note("The model gets an empty result.")
        if result.get("isError"):
            self._reporter.note("The tool reported an error.")

    def _model_json(self, result: JsonObject, sent: JsonObject) -> bool:
        if self._reporter.json:
            self._terminal.output_json(result | {"mcpprobe/model": sent})
        return self._reporter.json

    def prompt(self, result: JsonObject) -> None:
        if self._printed_as_json(result, [message["content"] for message in result["messages"]]):
            return
        for index, message in enumerate(result["messages"]):
            self._terminal.output(("\n" if index else "") + f"[{message['role']}]\n")
            self._block(message["content"])

    def resource(self, result: JsonObject) -> None:
        blocks = [{"type": "resource", "resource": part} for part in result["contents"]]
        if self._delivered_to_output(result, blocks) or self._printed_as_json(result, blocks):
            return
        for index, block in enumerate(blocks, 1):
            binary, text = _binary(block), as_text(block["resource"].get("text"))
            if text or not binary:
                self._text(text, end_line=index < len(blocks))
                if binary:
                    self._reporter.note(f"It has a blob too: {self._save_and_describe(block)[0]}")
            elif self._folder or self._output or self._terminal.stdout.is_terminal:
                self._block(block)
            else:
                self._terminal.output(_decode(binary[1]))

    def _delivered_to_output(self, result: JsonObject, blocks: list[JsonObject]) -> bool:
        """Write the file of `-o`, and print the rest. Return False if no file was written."""
        if (others := self._write_output(result, blocks)) is None:
            return False
        if self._is_output_stdout:
            return True
        if self._reporter.json:
            self._terminal.output_json(result)
        else:
            for block in others:
                self._block(block)
        return True

    def _write_output(
        self, result: JsonObject, blocks: list[JsonObject]
    ) -> list[JsonObject] | None:
        """Write the file of `-o`. Return the blocks left out of it, or None if there is no file."""
        if self._output is None or not result or result.get("isError"):
            return None
        binaries = [binary for block in blocks if (binary := _binary(block))]
        if len(binaries) > 1:
            message = f"The result has {len(binaries)} images, sounds or blobs, and -o takes one."
            self._warn_of_unwritten(message, "--save DIR writes them all.")
            return None
        if binaries:
            data, others = _decode(binaries[0][1]), [each for each in blocks if not _binary(each)]
        else:
            texts = [_text_of(block) for block in blocks if _text_of(block) is not None]
            if not texts and (structured := result.get("structuredContent")) is not None:
                texts = [jsontext.dump(structured, indent=True)]
            if not texts:
                message = f"The result has no text, image, sound or blob for {self._output}."
                self._warn_of_unwritten(message, "--json shows what it has.")
                return None
            data = "\n".join(texts).encode(errors="backslashreplace")
            others = [each for each in blocks if _text_of(each) is None]
        if self._output == files.STDOUT:
            self._terminal.output(data)
        else:
            files.replace_file(Path(self._output), data)
            saved = {"saved": {"file": self._output}}
            self._reporter.note(f"Wrote {words.size(len(data))} to {self._output}.", saved)
        return others

    def _warn_of_unwritten(self, message: str, hint: str) -> None:
        self.failed_to_save = True
        self._reporter.warn(Problem(Cause.WRITE_FAILED, message, hint))

    def _printed_as_json(self, result: JsonObject, blocks: list[JsonObject]) -> bool:
        if not self._reporter.json:
            for binary in filter(None, map(_binary, blocks)):
                _decode(binary[1])  # fail before anything is printed
            return False
        try:
            self._save_all(blocks)
        finally:
            self._terminal.output_json(result)
        return True

    def _save_all(self, blocks: list[JsonObject]) -> None:
        """Save what is binary, and name each file on stderr, since stdout holds something else."""
        for block in filter(_binary, blocks if self._folder else ()):
            description, file = self._save_and_describe(block)
            self._reporter.note(description, {"saved": {"file": str(file)}} if file else None)

    def _block(self, block: JsonObject) -> None:
        if _binary(block):
            description, why_not = self._save_and_describe(block)[0], self._draw(block)
            self._placeholder(
                f"{description}; not drawn, since {why_not}" if why_not else description
            )
            if text := as_text(dig(block, "resource", "text")):
                self._text(text)
        elif block["type"] == "text":
            self._text(block["text"])
        elif block["type"] == "resource":
            self._placeholder(f"resource {block['resource']['uri']}")
            self._text(block["resource"]["text"])
        elif block["type"] == "resource_link":
            about = (as_text(block.get(key)) for key in ("name", "mimeType", "description"))
            self._placeholder(f"link {block['uri']}: {', '.join(filter(None, about))}")
        else:
            self._placeholder(words.brief(block, 200))

    def _draw(self, block: JsonObject) -> str | None:
        """On a terminal, draw the block if it is an image. Return the reason if that fails."""
        container, encoded = _binary(block) or ({}, "")
        media_type = as_text(container.get("mimeType")).lower()
        is_image = block["type"] == "image" or media_type.startswith("image/")
        if is_image and self._terminal.stdout.shows_pictures:
            from mcpprobe.render.pictures import NotDrawn, draw

            try:
                self._terminal.output(draw(_decode(encoded), self._terminal.stdout.console))
            except NotDrawn as why:
                return str(why)
            self._has_drawn = True
        return None

    def _text(self, text: str, *, end_line: bool = True) -> None:
        shown = _indented(text) if self._terminal.stdout.is_terminal else text
        self._terminal.output_text(shown, end_line=end_line)

    def _placeholder(self, text: str) -> None:
        self._terminal.output(f"[{escape.line(text)}]\n")

    def _save_and_describe(self, block: JsonObject) -> tuple[str, Path | None]:
        container, encoded = _binary(block) or ({}, "")
        data, media_type = _decode(encoded), as_text(container.get("mimeType"))
        uri = as_text(container.get("uri"))
        label = " ".join(filter(None, (block["type"], uri, media_type)))
        if self._folder is None:
            return f"{label}, {words.size(len(data))}; --save DIR writes it", None
        try:
            file = _save(self._folder, uri or block["type"], media_type, data)
        except OSError as error:
            message = f"Cannot save {label} in {self._folder}: {error.strerror}."
            self._warn_of_unwritten(message, "The request itself was answered.")
            return f"{label}, {words.size(len(data))}, not saved", None
        return f"{label}, {words.size(len(data))}, saved as {file}", file


def _indented(text: str) -> str:
    """A JSON object or array laid out for reading, unless that would drop a repeated key."""
    with suppress(ValueError):
        value, repeated = jsontext.parse_noting_repeats(text)
        if isinstance(value, dict | list) and not repeated:
            return escape.as_json(value, indent=True)
    return text


def _text_of(block: JsonObject) -> Json:
    return dig(block, "resource", "text") if block["type"] == "resource" else block.get("text")


def _binary(block: JsonObject) -> tuple[JsonObject, str] | None:
    """The object that holds a block's base64, and that base64. A blob may stand beside a text."""
    if block["type"] in ("image", "audio"):
        return block, block["data"]
    part = as_object(block.get("resource")) if block["type"] == "resource" else {"text": ""}
    is_binary = as_text(part.get("blob")) or not isinstance(part.get("text"), str)
    return (part, part["blob"]) if is_binary else None


def _decode(encoded: str) -> bytes:
    compact = "".join(encoded.split())
    try:
        return base64.b64decode(compact + "=" * (-len(compact) % 4), b"-_", validate=True)
    except ValueError:
        message = f"Binary content is not base64:\n{words.quote([words.clip(encoded[:1000])])}"
        hint = "Send plain base64, with no data: prefix. --json shows the result as it is."
        raise Failure(Problem(Cause.INVALID_RESULT, message, hint)) from None


def _save(folder: Path, suggested: str, media_type: str, data: bytes) -> Path:
    """Write a new file directly in the folder, whatever name the server suggests."""
    import mimetypes

    last = re.split(r"[/\\:]", unquote(suggested).partition("?")[0].rstrip("/"))[-1]
    name = Path(re.sub(r"[^\w.-]", "_", last).lstrip(".-")[-60:] or "resource")
    suffix = name.suffix or mimetypes.guess_extension(media_type.partition(";")[0]) or ".bin"
    for number in itertools.count(1):
        file = folder / f"{name.stem}{f'-{number}' if number > 1 else ''}{suffix}"
        with suppress(FileExistsError):
            files.create_file(file, data)
            break
    return file
