"""A private `ercli serve` and the connection to it."""

import contextlib
import datetime
import http.client
import json
import secrets
import urllib.parse
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from erdb._process import Error, Process

# The caller is the only client, so no request should fail for its size or duration.
SERVE_OPTIONS = {"listen": "127.0.0.1:0", "max_body": "1GB", "timeout": "168h"}


def convert_to_json(value: Any) -> Any:
    """Return value in a form that JSON holds, and that is stored as it would be from a data frame."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {str(name): convert_to_json(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [convert_to_json(item) for item in value]
    with contextlib.suppress(pa.ArrowException):  # Arrow knows NumPy's scalars and pandas' missing values
        value = pa.scalar(value, from_pandas=True).as_py()
    if value is None or isinstance(value, int | list):
        return convert_to_json(value)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, datetime.datetime):
        utc = value.astimezone(datetime.UTC).replace(tzinfo=None) if value.tzinfo else value
        text = utc.isoformat(" ")
        return text.rstrip("0") if "." in text else text.removesuffix(" 00:00:00")
    return str(value)


class Server:
    """Serves one store on loopback, behind a random token. It is not thread-safe."""

    def __init__(self, path: Path, options: Mapping[str, Any]) -> None:
        token = secrets.token_urlsafe(32)
        self.process = Process("serve", [path], {**options, **SERVE_OPTIONS}, {"ERDB_TOKEN": token})
        address = urllib.parse.urlsplit(self.process.wait_for_summary()["url"]).netloc
        self._connection = http.client.HTTPConnection(address)
        self._headers = {"Authorization": "Bearer " + token, "Content-Type": "application/json"}

    def send_request(self, method: str, path: str, body: Any, parameters: Mapping[str, Any]) -> Any:
        target = path + "?" + urllib.parse.urlencode({name: v for name, v in parameters.items() if v is not None})
        content = None if body is None else json.dumps(convert_to_json(body)).encode()
        try:
            try:
                status, answer = self._exchange(method, target, content)
            except ConnectionError:  # the server closes an idle connection
                if not self.process.is_running():
                    raise
                status, answer = self._exchange(method, target, content)
        except (OSError, http.client.HTTPException) as error:
            raise Error(f"lost the connection to ercli: {error}") from error
        if status != http.HTTPStatus.OK:
            raise Error(answer["error"], answer["code"])
        return answer

    def _exchange(self, method: str, target: str, content: bytes | None) -> tuple[int, Any]:
        try:
            self._connection.request(method, target, content, self._headers)
            response = self._connection.getresponse()
            return response.status, json.load(response)
        except BaseException:
            self._connection.close()  # cancels the request, and the next one reconnects
            raise

    def stop(self) -> None:
        self._connection.close()
        self.process.stop()
