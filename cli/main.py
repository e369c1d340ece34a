"""The `moodwire` command: gathers the commands, and turns failures into one line."""

import importlib
import logging
import os
import pkgutil
import sys
from typing import NoReturn

import click

from moodwire.cli import commands
from moodwire.posts.errors import MoodwireError, how_to_install

_MODULES_BY_EXTRA = {
    "train": "gensim jinja2 keras langdetect matplotlib scipy simplemma sklearn snowballstemmer "
    "symspellpy tensorflow threadpoolctl",
    "teacher": "torch transformers",
}
_FITTING_COMMANDS = ("compare", "distill", "retrain", "study", "train")


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="moodwire")
@click.option("--verbose", "-v", is_flag=True, envvar="MOODWIRE_VERBOSE", help="Log in detail.")
@click.pass_context
def moodwire(context: click.Context, verbose: bool) -> None:
    """Real-time sentiment for brand monitoring.

    \b
    Examples:
      moodwire demo
      moodwire run bluesky --brand 'klm=klm OR "royal dutch airlines"'
      moodwire run file:posts.jsonl --out scored.jsonl
      echo "I love it" | moodwire score -
      moodwire train labelled.csv
    """
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%H:%M:%S")
    # Only our own loggers: tweepy logs the bearer token at DEBUG.
    logging.getLogger("moodwire").setLevel(logging.DEBUG if verbose else logging.INFO)
    if context.invoked_subcommand not in _FITTING_COMMANDS:
        # Serving needs no BLAS, whose threads spin for a while after NumPy is imported.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


for module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
    for command in importlib.import_module(module.name).COMMANDS:
        moodwire.add_command(command)


def main() -> None:
    try:
        sys.exit(moodwire(standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except click.Abort:
        sys.exit(130)
    except MoodwireError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except ModuleNotFoundError as error:
        for extra, modules in _MODULES_BY_EXTRA.items():
            if (error.name or "").partition(".")[0] in modules.split():
                _fail(f"this needs the {extra} extra; {how_to_install(extra)}")
        raise


def _fail(message: str, status: int = 1) -> NoReturn:
    click.echo(f"moodwire: {message}", err=True)
    sys.exit(status)
