import logging

import click

from moodwire.cli.brand_option import with_brands
from moodwire.cli.settings import with_settings
from moodwire.models.settings import ModelSettings, StateSettings
from moodwire.posts.brands import LiveBrands
from moodwire.posts.record import DeadLetter
from moodwire.stream.settings.kafka import KafkaSettings

log = logging.getLogger(__name__)


@click.group("dead-letters")
def dead_letters() -> None:
    """See the records that were refused, and try their posts again.

    With --broker these are the records of tweets.dead. Without it they are those in the store,
    which is where `moodwire run` leaves them.

    \b
    Examples:
      moodwire dead-letters list --broker localhost:9092
      moodwire dead-letters replay --broker localhost:9092
      moodwire dead-letters replay --brand 'klm=klm' > scored.jsonl
    """


@dead_letters.command("list")
@with_settings(kafka=KafkaSettings, state=StateSettings)
def list_letters(kafka: KafkaSettings, state: StateSettings) -> None:
    """Write each dead letter as a line of JSON, with the refused record as text."""
    import asyncio

    from moodwire.stream.kafka import connect
    from moodwire.stream.monitor.database import store_path
    from moodwire.stream.replay import store, topic
    from moodwire.stream.replay.letters import as_line

    def show(letter: DeadLetter) -> None:
        click.echo(as_line(letter))

    async def list_topic() -> None:
        await topic.list_letters(await connect(kafka), show)

    if kafka.broker:
        asyncio.run(list_topic())
    else:
        store.list_letters(store_path(state.data_dir), show)


@dead_letters.command()
@click.option("--again", is_flag=True, help="On Kafka, include letters that a replay has passed.")
@with_settings(kafka=KafkaSettings, model=ModelSettings, state=StateSettings)
@with_brands
def replay(
    again: bool,
    kafka: KafkaSettings,
    model: ModelSettings,
    state: StateSettings,
    brands: LiveBrands,
) -> None:
    """Score the posts that a worker refused, once the cause is fixed.

    With --broker they go back to tweets.raw, each once. Without it they are scored here, stored,
    and written as JSON Lines.
    """
    import asyncio

    from moodwire.models.classifier import Classifier
    from moodwire.posts.files.output import open_output
    from moodwire.posts.files.settings import OutputSettings
    from moodwire.stream.kafka import connect
    from moodwire.stream.monitor.database import store_path
    from moodwire.stream.replay import store, topic
    from moodwire.stream.replay.letters import Tally

    async def replay_topic() -> Tally:
        return await topic.replay(await connect(kafka), again=again)

    if kafka.broker:
        tally = asyncio.run(replay_topic())
    else:
        classifier = Classifier(
            model.model, brands=brands.current, device=model.device, data_dir=state.data_dir
        )
        with open_output(None, OutputSettings(), []) as output:
            tally = store.replay(store_path(state.data_dir), classifier, output.write)
    log.info("Replayed %d posts, and left %d letters that still fail", tally.replayed, tally.left)


COMMANDS = [dead_letters]
