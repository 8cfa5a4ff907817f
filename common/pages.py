"""Self-contained HTML pages. Each template extends `page.html`, and escapes what it shows."""

import base64
import hashlib
from typing import Any

import jinja2


def render_page(package: str, template: str, script: str = "", **values: Any) -> str:
    """Fill a template of the package. `script` names the only code that the page may run."""
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(p, "") for p in (package, __package__)])
    pages = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    # A browser hashes a script with plain line ends, whichever ones the checkout has.
    code = loader.get_source(pages, script)[0].replace("\r\n", "\n") if script else ""
    code_hash = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
    return pages.get_template(template).render(values, code=code, code_hash=code_hash)
