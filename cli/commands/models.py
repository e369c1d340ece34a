import click

from moodwire.cli.settings import with_settings
from moodwire.models.settings import StateSettings
from moodwire.posts.errors import MoodwireError


@click.group()
def models() -> None:
    """See and change the model that workers serve. They follow without a restart.

    \b
    Examples:
      moodwire models list
      moodwire models promote ./my-model
      moodwire models rollback
    """


@models.command("list")
@with_settings(state=StateSettings)
def list_models(state: StateSettings) -> None:
    """List the models, oldest first. A star marks the one that serves."""
    from moodwire.models.artifact import read_manifest
    from moodwire.models.registry import SHIPPED, Registry

    registry = Registry(state.data_dir)
    for folder in registry.folders():
        star = "*" if folder == registry.serving() else " "
        try:
            manifest = read_manifest(folder)
        except MoodwireError as error:
            click.echo(f"{star} {folder.name}  {error}")
            continue
        origin = "shipped" if folder == SHIPPED else f"{manifest.created_at:%Y-%m-%d %H:%M} UTC"
        languages = ",".join(manifest.languages)
        click.echo(
            f"{star} {manifest.version}  {origin:<20}  {len(manifest.labels)} classes  {languages}"
        )


@models.command()
@click.argument("version_or_dir")
@with_settings(state=StateSettings)
def promote(version_or_dir: str, state: StateSettings) -> None:
    """Check a model and serve it: a version, a folder, or `shipped`."""
    from moodwire.models.registry import Registry

    click.echo(Registry(state.data_dir).promote(version_or_dir))


@models.command()
@with_settings(state=StateSettings)
def rollback(state: StateSettings) -> None:
    """Serve the model that served before the last promotion."""
    from moodwire.models.registry import Registry

    click.echo(Registry(state.data_dir).rollback())


COMMANDS = [models]
