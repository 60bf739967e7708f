"""A wire with a host's time limit for a call, which refuses the replies that the host does."""

from collections.abc import Mapping

from mcpprobe.as_host.settings import HostSettings
from mcpprobe.connect.observer import Observer
from mcpprobe.connect.wire import Wire
from mcpprobe.model.target import Settings, StdioTarget, Target
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, JsonObject, dig
from mcpprobe.wire.conversation import Exchange, Message, Side, id_key
from mcpprobe.wire.flaws import InvalidReply

_REPLY_MEMBERS = {"jsonrpc", "id", "result", "error"}


class HostWire(Wire):
    _settings: HostSettings

    def __init__(self, target: Target, settings: Settings, observer: Observer) -> None:
        super().__init__(target, settings, observer)
        self._restarting_tokens: list[Json] = []
        """Progress with one of these tokens starts its call's time again."""

    async def request(
        self,
        method: str,
        params: JsonObject | None,
        *,
        headers: Mapping[str, str],
        timeout: float | None = None,
        request_id: int | str | None = None,
    ) -> Exchange:
        limit = self._settings.host_limit_for(method) if timeout is None else None
        token = _progress_token(params) if limit and limit.restarts_on_progress else None
        timeout = limit.seconds if limit else timeout
        self._restarting_tokens.append(token)
        try:
            return await super().request(
                method, params, headers=headers, timeout=timeout, request_id=request_id
            )
        finally:
            self._restarting_tokens.remove(token)

    def _on_message(self, message: Message) -> None:
        super()._on_message(message)
        if message.sender is Side.CLIENT:
            return
        if message.reply_to:
            self._refuse_if_unreadable(message)
        elif message.body.get("method") == "notifications/progress":
            self._restart_timeout(dig(message.body, "params", "progressToken"))

    def _restart_timeout(self, token: Json) -> None:
        if token is not None and token in self._restarting_tokens:
            for pending in self._pending.values():
                if _progress_token(pending.exchange.params) == token:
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


def _progress_token(params: Json) -> Json:
    return dig(params, "_meta", "progressToken")
