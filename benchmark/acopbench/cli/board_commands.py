"""The leaderboard's subcommands. Results go to standard output, and messages to standard error."""

import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from acopbench.model.problems import Refused, create_validation_error, escape_control_characters, format_problems
from acopbench.system.files import encode_json
from acopboard import rules
from acopboard.boards import Board, list_stored_boards, open_board_dataset, resolve_board_name, resolve_boards
from acopboard.entry import Entry, SystemDetails, validate_detail_fields, validate_details
from acopboard.page_changes import describe_removed_pages
from acopboard.ranking import (
    build_rankings,
    describe_excluded_entries,
    find_standings,
    get_ranking_metric,
    has_current_signature,
    serialize_standing,
)
from acopboard.settings import BoardSettings
from acopboard.store import Store, open_store
from acopboard.store.snapshot import StoreSnapshot


def run_submit(args: Namespace) -> int:
    from acopbench.cli.dataset_options import get_dataset_options
    from acopbench.cli.progress import open_progress_bar
    from acopboard import scoring

    details = validate_details(
        args.name, args.authors or "", args.link or "", args.description or "", args.trained_on_pages or "not stated"
    )
    store, options = open_store(args.store), get_dataset_options(args)
    snapshot, user = store.refresh_snapshot(), rules.get_operator(store, args.as_maintainer)
    dataset = open_board_dataset(args.dataset, options)
    board = resolve_board_name(dataset, args.dataset, options, snapshot)
    rules.check_may_submit(snapshot, user, board, details.name, args.as_maintainer)
    with open_progress_bar() as progress:
        try:
            checked, result = scoring.validate_and_score(dataset, options, args.predictions_dir, args.scale, progress)
        except Refused as error:
            if error.kind == scoring.NO_PREDICTIONS_KIND:
                scoring.check_other_boards(args.predictions_dir, board, snapshot.get_page_names())
            raise
    _print_message(format_problems(checked.warnings))
    entry = checked.create_entry(board, details, user.name, result)
    rules.accept_entry(store, user, entry, checked.predictions, args.as_maintainer)
    _print_message(
        f"{'Replaced' if snapshot.get_versions(board, details.name) else 'Stored'} in {store.backend.label}."
    )
    entries = [*(other for other in store.last_snapshot.get_scored_entries(board) if other.key != entry.key), entry]
    from acopbench.reporting.metrics.registry import format_value

    ranked = build_rankings(entries, metric_name=result.metrics[0].name)
    ((standing, count),) = find_standings(entry, ranked)
    figures = ", ".join(
        f"{metric.title} {format_value(standing.scores[metric.name].value, metric)}" for metric in result.metrics
    )
    print(escape_control_characters(f"{details.name}: rank {standing.rank} of {count} on {board}, {figures}"))
    if len(ranked) > 1:
        _print_message("Entries with another signature are not ranked with it. Run `acopbench rescore`.")
    return 0


def run_leaderboard(args: Namespace) -> int:
    if not args.json:
        from acopboard.web.server import serve_board

        serve_board(
            BoardSettings(store=args.store, datasets=args.dataset, show_restricted=args.show_restricted), args.port
        )
        return 0
    store, metric = open_store(args.store), get_ranking_metric(args.metric)
    snapshot = _load_snapshot(store)
    records: list[dict[str, object]] = []
    for board in _select_boards(args, snapshot):
        entries = snapshot.get_scored_entries(board.name)
        current, *earlier = build_rankings(entries, args.variant, metric.name) or [[]]
        records += map(serialize_standing, current)
        if names := ", ".join(standing.entry.details.name for standings in earlier for standing in standings):
            _print_message(f"{board.name}: not ranked, as their signature differs: {names}. Rescore or resubmit them.")
        if exclusion_note := describe_excluded_entries(entries, metric):
            _print_message(f"{board.name}: {exclusion_note} --metric chooses another ranking.")
    if not snapshot.get_scored_entries():
        _print_message(f"No scored entries in {store.backend.label}.")
    sys.stdout.buffer.write(encode_json(records))
    return 0


def run_rescore(args: Namespace) -> int:
    store = open_store(args.store)
    snapshot = _load_snapshot(store)
    failures = len(snapshot.problems)
    for board in _select_boards(args, snapshot):
        if (
            snapshot.entries and board.name not in snapshot.get_board_names()
        ):  # as when every page of a local dataset is renamed
            _print_message(
                f"{board.name} has no entries. The store's boards are: {', '.join(snapshot.get_board_names())}."
            )
        try:
            failures += _rescore_board(store, board.apply_stored_options(snapshot))
        except Refused as error:
            _print_message(f"{board.name} is left as it was.\n{error}")
            failures += 1
    if not snapshot.entries:
        _print_message(f"No entries in {store.backend.label}.")
    return 1 if failures else 0


def run_edit(args: Namespace) -> int:
    field_values = {field: getattr(args, field) for field in SystemDetails.model_fields} | {"name": args.new_name}
    if not (changes := validate_detail_fields(field_values)):
        raise create_validation_error(
            "no-change", "nothing was given to change. `acopbench edit --help` lists the details."
        )
    store = open_store(args.store)
    entry = _find_entry(args, store.refresh_snapshot())
    rules.edit_details(store, rules.get_operator(store, args.as_maintainer), entry, changes)
    print(
        escape_control_characters(f"Saved the details of {changes.get('name', entry.details.name)} on {entry.board}.")
    )
    return 0


def run_withdraw(args: Namespace) -> int:
    store = open_store(args.store)
    entry = _find_entry(args, store.refresh_snapshot())
    rules.withdraw_entry(store, rules.get_operator(store, args.as_maintainer), entry)
    print(escape_control_characters(rules.describe_withdrawal(store.last_snapshot, entry)))
    return 0


def run_publish(args: Namespace) -> int:
    from acopboard import publishing

    extra_settings = {
        "datasets": args.dataset,
        "daily_limit": args.daily_limit,
        "show_restricted": args.show_restricted,
    }
    settings = publishing.build_settings(args.namespace, args.store, args.maintainer, args.contact, **extra_settings)
    publishing.check_locations(settings, args.static)
    page = None
    if args.static or not args.dry_run:  # a Gradio Space's files can be listed with no connection
        published_boards = publishing.load_space_content(args.namespace, settings, args.static, args.allow_empty)
        for board, names in published_boards.get_system_names().items():
            _print_message(f"{board}: {len(names)} {'entry' if len(names) == 1 else 'entries'}")
            _print_message("\n".join(f"  {name}" for name in names))
        page = published_boards if args.static else None
    if args.dry_run:
        for repo in publishing.plan_uploads(args.namespace, settings, page):
            print(f"{repo.id} ({repo.kind})")
            print("\n".join(f"  {path} ({len(data):,} bytes)" for path, data in repo.files.items()))
        _print_message("This was a dry run: nothing was uploaded.")
    else:
        for url in publishing.publish_repos(args.namespace, settings, page, args.private):
            print(url, flush=True)
    _print_message(publishing.describe_next_step(args.namespace, settings, args.static))
    return 0


def _find_entry(args: Namespace, snapshot: StoreSnapshot) -> Entry:
    """--dataset is a board's name, unless it is the path of a dataset."""
    is_board = args.dataset in snapshot.get_board_names()
    if not is_board or Path(args.dataset).exists():
        try:
            return snapshot.get_latest_version(resolve_boards([args.dataset], snapshot)[0].name, args.name)
        except Refused:
            if not is_board:
                raise
    return snapshot.get_latest_version(args.dataset, args.name)


def _rescore_board(store: Store, board: Board) -> int:
    """Rescores each entry of `board` and stores the changed results. Returns the number of failures."""
    from acopbench.cli.progress import open_progress_bar
    from acopbench.results.storage import parse_entry_result, serialize_entry_result
    from acopboard import scoring

    dataset, failures = board.load_dataset(), 0
    # Newest first: a result for a replacement drops the versions before it.
    for entry in reversed([entry for entry in store.last_snapshot.entries.values() if entry.board == board.name]):
        if entry.id not in store.last_snapshot.entries:
            continue
        try:
            with open_progress_bar() as progress:
                result = scoring.score_entry(dataset, entry, store.read_predictions(entry), progress)
            # A computed result has `details`, which an entry does not store.
            is_unchanged = entry.result == parse_entry_result(serialize_entry_result(result))
            # The board ranks the signature that was scored last. Storing the same result again makes it that one.
            if not is_unchanged or not has_current_signature(
                result, store.last_snapshot.get_scored_entries(board.name)
            ):
                rules.record_result(store, entry.id, result)
            outcome = "unchanged" if is_unchanged else f"rescored{describe_removed_pages(entry, result)}"
            print(escape_control_characters(f"{board.name}: {entry.details.name}: {outcome}"), flush=True)
        except Refused as error:
            state = "is left as it was, under its old signature" if entry.result else "is left pending"
            _print_message(f"{board.name}: {entry.details.name} {state}.\n{error}")
            failures += 1
    return failures


def _select_boards(args: Namespace, snapshot: StoreSnapshot) -> list[Board]:
    return resolve_boards(args.dataset, snapshot) or list_stored_boards(snapshot)


def _load_snapshot(store: Store) -> StoreSnapshot:
    snapshot = store.refresh_snapshot()
    _print_message(format_problems(replace(problem, severity="warning") for problem in snapshot.problems))
    return snapshot


def _print_message(text: str) -> None:
    if text:
        print(escape_control_characters(text), file=sys.stderr)
