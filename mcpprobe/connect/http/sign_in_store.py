"""Where a sign-in is kept: one private folder for each server URL.

The SDK keeps its tokens in that folder. `client.json`, beside them, says how they were got, so
that later commands can renew them. It holds the name of a secret's variable, never the secret.
"""

import hashlib
import json
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path

from mcpprobe import files
from mcpprobe.model.problem import Cause, Failure, Problem, UsageError

FORMAT = 1
FILE = "client.json"


def folder_for(url: str) -> Path:
    return files.state_folder() / "sign-ins" / hashlib.sha256(url.encode()).hexdigest()[:32]


@dataclass
class SignIn:
    """Holds the options of `login` that a later command needs to renew the tokens."""

    client_id: str | None = None
    client_secret_env: str | None = None
    client_metadata_url: str | None = None
    client_credentials: bool = False
    issuer: str | None = None
    redirect_uri: str | None = None
    scopes: list[str] = field(default_factory=list)
    secret_is_in_entry: bool = False
    """Whether the client's secret comes from the host's entry that names the server."""

    @classmethod
    def load(cls, url: str) -> "SignIn | None":
        file = folder_for(url) / FILE
        if not file.exists():
            return None
        stored = files.parse_object(files.read_text(str(file)), str(file))
        if stored.pop("format", None) != FORMAT or not stored.keys() <= asdict(cls()).keys():
            message = f"{file} is not a sign-in that this version of mcpprobe can read."
            raise UsageError(message, "Upgrade mcpprobe, or delete that folder and log in again.")
        return cls(**stored)

    def save(self, url: str) -> None:
        text = json.dumps({"format": FORMAT, **asdict(self)}, indent=2) + "\n"
        files.replace_file(folder_for(url) / FILE, text.encode(), private=True)


def forget(url: str) -> None:
    folder = folder_for(url)
    try:
        shutil.rmtree(folder)
    except FileNotFoundError:
        pass
    except OSError as error:
        message = f"The sign-in in {folder} could not be deleted: {error.strerror or error}."
        raise Failure(
            Problem(Cause.WRITE_FAILED, message, "Delete that folder yourself.")
        ) from None
