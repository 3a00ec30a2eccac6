"""Logs as one JSON object a line, without secrets."""

import json
import logging
import re
from datetime import UTC, datetime

_USUAL = {*vars(logging.makeLogRecord({})), "message", "color_message", "data", "asctime"}
_URL_PASSWORD = re.compile(r"(?P<keep>:/{1,3}[^\s:/@]{0,100}:)(?!PASSWORD@)\S{1,1000}(?=@)")
_SECRET_OPTION = re.compile(r"(?P<keep>[?&]\w{0,40}(password|token|secret)=)[^\s&]+", re.IGNORECASE)


def redact(text: str) -> str:
    """Hides the passwords of URLs that a library, or a message about another argument, quotes."""
    for pattern in (_URL_PASSWORD, _SECRET_OPTION):
        text = pattern.sub(r"\g<keep>**", text)
    return text


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "event": record.getMessage(),
            **{key: value for key, value in vars(record).items() if key not in _USUAL},
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        for key, value in entry.items():
            if isinstance(value, str):
                entry[key] = redact(value)
        return json.dumps(entry, default=lambda value: redact(str(value)))


def configure_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
