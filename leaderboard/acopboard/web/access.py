"""Authentication. Every handler that is expensive or changes state calls it, for both the UI and the API."""

import os
import time
from dataclasses import dataclass

import gradio as gr
from starlette.requests import Request

from acopbench.model.problems import Refused, create_validation_error
from acopboard.hub import open_hub_client
from acopboard.rules import User, get_operator
from acopboard.settings import BoardSettings
from acopboard.store import Store

# Gradio fills in a handler's parameters of these types from the session, or from an API call's oauth_token.
Profile = gr.OAuthProfile | None
Token = gr.OAuthToken | None


def is_on_space() -> bool:
    return bool(os.environ.get("SPACE_ID")) or os.environ.get("SYSTEM") == "spaces"


def get_session_profile(request: Request) -> Profile:
    """Returns the signed-in user, for routes outside Gradio. Only for display: Gradio's handlers make all changes."""
    login = request.scope.get("session", {}).get("oauth_info")
    return gr.OAuthProfile(login["userinfo"]) if login and login.get("expires_at", 0) > time.time() else None


@dataclass(frozen=True)
class AccessControl:
    store: Store
    settings: BoardSettings
    needs_login: bool

    @property
    def daily_limit(self) -> int | None:
        return self.settings.daily_limit if self.needs_login else None

    def authenticate_user(self, profile: Profile, token: Token) -> User:
        if not self.needs_login:
            return get_operator(self.store)
        if profile is not None:
            name = profile.username
        elif token is not None and token.token:
            name = _fetch_token_owner(token.token)
        else:
            raise create_validation_error(
                "login-needed", "sign in with Hugging Face first. A program passes its token as oauth_token."
            )
        is_maintainer = name.casefold() in map(str.casefold, self.settings.maintainers)
        return User(name, is_maintainer, None if is_maintainer else self.settings.daily_limit)


def _fetch_token_owner(token: str) -> str:
    """Returns the name of the user who owns `token`. The token is not stored."""
    try:
        with open_hub_client("login") as api:
            account = api.whoami(token=token.strip())
    except Refused as error:
        if error.kind in ("hub-unreachable", "hub-limit"):
            raise
        account = {}
    except ValueError:  # the token is not a valid header value
        account = {}
    if account.get("type") != "user":
        raise create_validation_error(
            "login-needed", "the Hub does not know this token as a user's. Pass a valid one as oauth_token."
        )
    return account["name"]
