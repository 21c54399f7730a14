"""Renders the cases on standard input with Salt's own Jinja renderer, as a master renders pillar."""

import json
import logging
import pathlib
import signal
import sys
import tempfile
import types
import warnings

import salt.config
import salt.fileclient
import salt.utils.templates


def echo(*args, **kwargs):
    return [list(args), kwargs]


def give_up(*_):
    raise SystemExit("Salt takes too long over a case")


def main() -> None:
    logging.disable(logging.CRITICAL)
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGVTALRM, give_up)
    request = json.load(sys.stdin)
    with tempfile.TemporaryDirectory() as root:
        for name, source in request["files"].items():
            path = pathlib.Path(root, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(source.encode())
        roots = {"base": [root]}
        opts = {**salt.config.DEFAULT_MASTER_OPTS, "file_client": "local", "cachedir": root}
        opts.update(pillar_roots=roots, file_roots=roots)
        client = salt.fileclient.PillarClient(opts)
        results = []
        for case in request["cases"]:
            context = {
                "opts": {**opts, "jinja_env": case["env"]},
                "saltenv": "base",
                "fileclient": client,
                "_pillar_rend": True,
                "salt": {"test.echo": echo, "test": types.SimpleNamespace(echo=echo)},
                **json.loads(request["variables"]),
            }
            signal.setitimer(signal.ITIMER_VIRTUAL, 2)
            try:
                results.append({"text": salt.utils.templates.render_jinja_tmpl(case["source"], context)})
            except SystemExit as stop:
                sys.exit(f"{stop}: {case['source']}")
            except Exception as error:
                results.append({"error": str(error)[:200]})
    json.dump(results, sys.stdout)


main()
