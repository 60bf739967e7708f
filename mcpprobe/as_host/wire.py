"""A wire that refuses the replies that a host would, and lets progress extend a time limit."""

from functools import cached_property

from mcpprobe.as_host.settings import HostSettings
from mcpprobe.connect.wire import Wire
from mcpprobe.model.target import StdioTarget
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, dig
from mcpprobe.wire.conversation import Message, Side, id_key
from mcpprobe.wire.flaws import InvalidReply

_REPLY_MEMBERS = {"jsonrpc", "id", "result", "error"}


class HostWire(Wire):
    _settings: HostSettings

    @cached_property
    def restarting_tokens(self) -> list[Json]:
        """Progress with one of these tokens starts its call's time again."""
        return []

    def _on_message(self, message: Message) -> None:
        super()._on_message(message)
        if message.sender is Side.CLIENT:
            return
        if message.reply_to:
            self._refuse_if_unreadable(message)
        elif message.body.get("method") == "notifications/progress":
            self._restart_timeout(dig(message.body, "params", "progressToken"))

    def _restart_timeout(self, token: Json) -> None:
        if token is not None and token in self.restarting_tokens:
            for pending in self._pending.values():
                if progress_token(pending.exchange.params) == token:
                    pending.deadline = self._clock() + pending.timeout

    def _refuse_if_unreadable(self, reply: Message) -> None:
        """Fail the request if the host's own SDK cannot read its reply."""
        body, behaviour = reply.body, self._settings.behaviour
        unknown = () if behaviour.ignores_unknown_members else body.keys() - _REPLY_MEMBERS
        if extra := min(unknown, default=None):
            how = f"{behaviour.title} reads no reply that has a member {words.brief(extra)}"
        elif reply.in_batch and isinstance(self.target, StdioTarget):
            how = f"{behaviour.title} reads no batch over stdio"
        else:
            return
        if pending := self._pending.get(id_key(body.get("id"))):
            self._fail(pending.exchange, InvalidReply(body, extra, how))


def progress_token(params: Json) -> Json:
    return dig(params, "_meta", "progressToken")
