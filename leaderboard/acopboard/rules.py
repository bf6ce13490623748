"""Authorization and changes to the store. Each rule is checked on the snapshot that the change is committed to."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from acopbench.model.problems import create_validation_error
from acopbench.results.result import Result
from acopboard.entry import Entry, get_utc_now
from acopboard.store import Store
from acopboard.store.backend import PREDICTIONS_FILE, RECENT_FILE, RECORD_FILE, StoreChange
from acopboard.store.snapshot import RecentSubmissions, StoreSnapshot

OTHERS_ENTRY = "others-entry"
_DAY = timedelta(days=1)


@dataclass(frozen=True)
class User:
    name: str
    is_maintainer: bool = False
    daily_limit: int | None = None

    def owns_entry(self, entry: Entry) -> bool:
        return entry.owner.casefold() == self.name.casefold()


def get_operator(store: Store, as_maintainer: bool = False) -> User:
    """Returns the user who runs this process: a maintainer in a local store, and in a remote one if `as_maintainer`."""
    return User(store.backend.get_operator_name(), is_maintainer=as_maintainer or not store.backend.is_remote)


def get_recent_submission_times(snapshot: StoreSnapshot, user: User) -> list[datetime]:
    """Returns the times of the user's submissions in the last 24 hours, earliest first."""
    return sorted(_get_recent_times_by_user(snapshot).get(user.name.casefold(), []))


def check_may_submit(snapshot: StoreSnapshot, user: User, board: str, name: str, as_maintainer: bool = False) -> None:
    """Checks ownership and the daily limit. Replacing another user's entry requires `as_maintainer`."""
    versions = snapshot.get_versions(board, name)
    _check_owner(versions, user, "Choose another name.")
    if versions and not user.owns_entry(versions[0]) and not as_maintainer:
        message = f"“{versions[0].details.name}” belongs to {versions[0].owner}. Choose another name."
        raise create_validation_error(OTHERS_ENTRY, message, owner=versions[0].owner)
    times = get_recent_submission_times(snapshot, user)
    if user.daily_limit is not None and len(times) >= user.daily_limit:
        next_allowed_time = times[-user.daily_limit] + _DAY + timedelta(minutes=1)
        message = f"you have made {len(times)} of your {user.daily_limit} submissions in 24 hours. "
        raise create_validation_error(
            "daily-limit", message + f"You may submit again on {next_allowed_time:%Y-%m-%d at %H:%M} UTC."
        )


def accept_entry(store: Store, user: User, entry: Entry, predictions: bytes, as_maintainer: bool = False) -> None:
    """Stores `entry` atomically. Its blank details come from the previous version, which stays until it is scored."""

    def build_change(snapshot: StoreSnapshot) -> StoreChange | None:
        if entry.id in snapshot.entries:
            return None
        check_may_submit(snapshot, user, entry.board, entry.details.name, as_maintainer)
        earlier_versions = snapshot.get_versions(entry.board, entry.details.name)
        # Other writers' clocks may be ahead, so force `submitted_at` to increase with each version.
        timestamp = max([get_utc_now(), *(old.submitted_at + timedelta(microseconds=1) for old in earlier_versions)])
        fields = {"owner": user.name, "submitted_at": timestamp, "scored_at": entry.result and get_utc_now()}
        if earlier_versions:
            nonblank_details = {field: value for field, value in entry.details if value}
            fields |= {
                "owner": earlier_versions[0].owner,
                "details": earlier_versions[-1].details.model_copy(update=nonblank_details),
            }
        files_to_write = {f"{entry.id}/{PREDICTIONS_FILE}": predictions} | _serialize_entries(
            [entry.model_copy(update=fields)]
        )
        if user.daily_limit is not None:
            times = _get_recent_times_by_user(snapshot)
            times.setdefault(user.name.casefold(), []).append(get_utc_now())
            files_to_write[RECENT_FILE] = RecentSubmissions(times=times).to_file()
        return StoreChange(f"Accept {entry.id}", files_to_write, [old.id for old in earlier_versions if entry.result])

    store.commit_change(build_change)


def record_result(store: Store, entry_id: str, result: Result) -> None:
    """Stores `result` and deletes the entry's earlier versions. Does nothing if the entry has been withdrawn."""
    timestamp = get_utc_now()

    def build_change(snapshot: StoreSnapshot) -> StoreChange | None:
        if not (entry := snapshot.entries.get(entry_id)):
            return None
        scored, earlier_ids = (
            entry.model_copy(update={"result": result, "scored_at": timestamp}),
            _get_earlier_version_ids(snapshot, entry),
        )
        return (
            StoreChange(f"Score {entry_id}", _serialize_entries([scored]), earlier_ids)
            if earlier_ids or scored != entry
            else None
        )

    store.commit_change(build_change)


def edit_details(store: Store, user: User, entry: Entry, changes: Mapping[str, str]) -> None:
    """Applies `changes` to the details of every version. Predictions, scores and the daily count are unchanged."""
    changes = {field: text for field, text in changes.items() if text != getattr(entry.details, field)}

    def build_change(snapshot: StoreSnapshot) -> StoreChange | None:
        if not (stored_entry := snapshot.entries.get(entry.id)):
            raise create_validation_error("no-entry", f"{entry.label} has been withdrawn or replaced.")
        versions = snapshot.get_versions(stored_entry.board, stored_entry.details.name)
        _check_owner(versions, user, "Ask one of them.")
        if snapshot.get_versions(stored_entry.board, changes.get("name", stored_entry.details.name)) not in (
            [],
            versions,
        ):
            raise create_validation_error(
                "name-taken", f"another entry is named “{changes['name']}”. Choose another name."
            )
        edited = [
            version.model_copy(update={"details": version.details.model_copy(update=changes)}) for version in versions
        ]
        return StoreChange(f"Edit {entry.id}", _serialize_entries(edited)) if edited != versions else None

    store.commit_change(build_change)


def withdraw_entry(store: Store, user: User, entry: Entry) -> None:
    """Deletes the version `entry`, unless it was scored since it was read. Deleting a pending one keeps the scored."""
    seen_versions: list[Entry] = []

    def build_change(snapshot: StoreSnapshot) -> StoreChange | None:
        if not (stored_entry := snapshot.entries.get(entry.id)):
            if seen_versions:
                return None
            raise create_validation_error("no-entry", f"{entry.label} has already been withdrawn or replaced.")
        seen_versions.append(stored_entry)
        _check_owner([stored_entry], user, "Ask one of them.")
        if stored_entry.result and not entry.result:
            message = f"“{entry.details.name}” has been scored meanwhile, and has replaced any earlier entry. "
            raise create_validation_error(
                "scored-meanwhile", message + "Withdraw it again to take the system off the board."
            )
        # This file marks a directory as a store, so that an emptied store is not seeded with the sample again.
        marker = {} if RECENT_FILE in snapshot.listing.fingerprints else {RECENT_FILE: RecentSubmissions().to_file()}
        return StoreChange(
            f"Withdraw {entry.id}",
            marker,
            [*(_get_earlier_version_ids(snapshot, stored_entry) if stored_entry.result else ()), entry.id],
        )

    store.commit_change(build_change)


def describe_withdrawal(snapshot: StoreSnapshot, entry: Entry) -> str:
    """Returns a message that names the withdrawn entry and the remaining versions of its system."""
    remaining_labels = " and ".join(
        version.label for version in snapshot.get_versions(entry.board, entry.details.name) if version.id != entry.id
    )
    return f"Withdrew {entry.label} from {entry.board}." + (
        f" This leaves {remaining_labels}." if remaining_labels else ""
    )


def _get_earlier_version_ids(snapshot: StoreSnapshot, entry: Entry) -> list[str]:
    """Returns the ids of the earlier versions of the entry's system."""
    versions = [version.id for version in snapshot.get_versions(entry.board, entry.details.name)]
    return versions[: versions.index(entry.id)]


def _serialize_entries(entries: Iterable[Entry]) -> dict[str, bytes]:
    return {f"{entry.id}/{RECORD_FILE}": entry.to_file() for entry in entries}


def _check_owner(versions: list[Entry], user: User, advice: str) -> None:
    if versions and not user.is_maintainer and not user.owns_entry(entry := versions[0]):
        message = f"“{entry.details.name}” belongs to {entry.owner}. Only its owner or a maintainer may change it."
        raise create_validation_error("not-owner", f"{message} {advice}")


def _get_recent_times_by_user(snapshot: StoreSnapshot) -> dict[str, list[datetime]]:
    cutoff_time = get_utc_now() - _DAY
    recent_times = {
        user: [time for time in times if time > cutoff_time] for user, times in snapshot.recent.times.items()
    }
    return {user: times for user, times in recent_times.items() if times}
