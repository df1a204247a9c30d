"""The files of another project or agent that no kit ships: which come here, where to, and with what text."""

import posixpath
from collections.abc import Callable, Iterator
from typing import NamedTuple

from spk_snap.core.errors import ConfigError
from spk_snap.core.store.nodes import Node
from spk_snap.core.text.lines import is_binary, same_text
from spk_snap.core.worktree.names import CONFIG_NAME
from spk_snap.kits.files import ITSELF
from spk_snap.kits.keys import MAY_HOLD_KEY, is_key_in, line_with_key, often_holds_tokens
from spk_snap.kits.kit import is_bookkeeping, is_instructions, listed_kind
from spk_snap.kits.layout import Layout
from spk_snap.kits.manifests import top_folder
from spk_snap.kits.speckit.inventory import AgentInUse
from spk_snap.merge.apply import DoesNotFit
from spk_snap.merge.bases.authorship import authorship
from spk_snap.merge.carry.places import is_prompt, place_for, prompt_at
from spk_snap.merge.carry.record import Record
from spk_snap.merge.carry.sections import Sections, as_text, chosen_sections
from spk_snap.merge.carry.share import Share
from spk_snap.merge.carry.sources import Source
from spk_snap.merge.carry.wording import Wording
from spk_snap.merge.content import format_of

_SECRET = f"it {MAY_HOLD_KEY}"
_NOT_SHARED = f"not shared: add it to share in the source's {CONFIG_NAME}, or name it"


class OwnFile(NamedTuple):
    #: The source's name for it, and where it lies there behind any links.
    name: str
    path: str
    #: What it is to be here.
    text: bytes
    permissions: int
    #: False for one that came only because it was named.
    is_shared: bool
    #: Its settings that the agent here has no place for.
    left_out: list[str]


class OwnFiles:
    """They come if the source shares them, if they are named, or if they were named in an earlier carry."""

    def __init__(self, source: Source, here: Layout, record: Record, is_named: Callable[[str], bool]) -> None:
        self._source, self._there, self._here, self._record = source, source.evidence.layout, here, record
        self._share = Share(self._there.root)
        default = here.spec_kit.bookkeeping.default
        agents = (agent for key, agent in here.agents.items() if key != source.agent)
        self._agents = sorted(agents, key=lambda agent: agent.key != default)
        #: By the kit's name for the file here. None if it is wanted but left out, which is no withdrawal.
        self.by_target: dict[str, OwnFile | None] = {}
        #: By the source's name: why it is left out.
        self.skipped: dict[str, str] = {}
        #: The paths in the source of all that this class answers for.
        self.paths: set[str] = set()
        self._sections: dict[str, Sections] = {}

        files = dict(self._files())
        wanted = {name: path for name, path in files.items() if self._is_wanted(name, path, is_named(name))}
        self.paths = set(wanted.values())
        self._wordings = {agent.key: Wording(agent, wanted) for agent in self._agents}
        offers = [(name, *each) for name in wanted for each in self._targets(name).items()]
        # Where the source has a file for each agent, an agent here gets the one that was written for it.
        for name, target, agent in sorted(offers, key=lambda offer: offer[0] != offer[1]):
            self._offer(name, wanted[name], target, agent)
        for name, path in files.items():
            if path not in self.paths and self._is_worth_naming(name, path):
                prompt = prompt_at(name)
                self.skipped[(prompt and prompt.folder) or name] = _NOT_SHARED
        if source.is_foreign:
            self._name_idle_items(files)

    def _files(self) -> Iterator[tuple[str, str]]:
        """Each name with the path that it leads to. Installers of skills link them into agents' folders."""
        there = self._there
        for name, node in there.nodes.items():
            if name.startswith(ITSELF) or is_bookkeeping(name) or not self._is_offered(name):
                continue
            path = there.resolved(name) if node.is_link else name
            if (behind := there.get(path)) and behind.is_folder:
                inside = (each for each, found in there.walk(path) if found.is_file)
                yield from ((name + each.removeprefix(path), each) for each in inside)
            else:
                yield name, path

    def _is_offered(self, name: str) -> bool:
        """Within one project, only what the source's agent reads is new to the others."""
        if not (agent := self._here.agents.get(self._source.agent)):
            return True
        if is_instructions(name):
            return place_for(agent, name) == name
        return top_folder(name) in map(top_folder, agent.patterns)

    def _is_shared(self, name: str) -> bool:
        return self._share.has(name) or bool(self._share.headings(name))

    def _is_wanted(self, name: str, path: str, is_named: bool) -> bool:
        is_followed = any(map(self._record.was_named, self._targets(name)))
        if not (is_named or is_followed or self._is_shared(name)):
            return False
        if not self._is_own(name, path):
            origin = self._there.origin(path)
            if self._is_shared(name) and origin.addon and not self._here.get(origin.addon.manifest):
                self.skipped[origin.addon.folder] = "a carry installs no extension or preset"
            return False
        if "" in self._targets(name):
            self.skipped[name] = "an agent here has no place for such a file"
        return True

    def _is_own(self, name: str, path: str) -> bool:
        origin, node = self._there.origin(path), self._there.file(path)
        if not node or is_instructions(name) or self._there.policy(path) != "merge":
            return True
        if origin.digest or origin.addon:
            return False
        return not authorship(self._source.evidence, path, node, search=False).base

    def _targets(self, name: str) -> dict[str, AgentInUse | None]:
        """Each with the agent that reads it. An empty name says that some agent has no place for it."""
        found: dict[str, AgentInUse | None] = {}
        for agent in self._agents:
            found.setdefault(place_for(agent, name), agent)
        if self._source.agent:
            is_neutral = not (prompt_at(name) or is_instructions(name))
            return {"": None} if is_neutral else {each: found[each] for each in found if each != name}
        if not found or self._record.was_named(name):  # Earlier releases copied every file to its own path.
            found.setdefault(name, None)
        return found

    def _offer(self, name: str, path: str, target: str, agent: AgentInUse | None) -> None:
        """Two names here may lead to one file, as when CLAUDE.md is a link to AGENTS.md."""
        place = self._here.resolved(target)
        if not target or (self._source.agent and place == path):
            return
        target = next((each for each in self.by_target if self._here.resolved(each) == place), target)
        earlier = self.by_target.setdefault(target, None)
        if earlier and not is_instructions(name):
            return
        try:
            node, data = self._read(name, path)
            if is_instructions(name):
                data = self._with_sections(name, target, data)
            if self._source.is_foreign and _may_be_secret(name, data):
                raise DoesNotFit(_SECRET)
            text, left_out = self._wordings[agent.key].of(name, target, data) if agent else (data, [])
        except DoesNotFit as error:
            self.skipped[name] = str(error)
            self.by_target[target] = None
            return
        if earlier:
            self.by_target[target] = earlier._replace(text=text)
        elif text or not is_instructions(name):
            self.by_target[target] = OwnFile(
                name, path, text, node.permissions, self._is_shared(name), left_out
            )
        else:
            del self.by_target[target]

    def _read(self, name: str, path: str) -> tuple[Node, bytes]:
        node = self._there.file(path)
        if node is None:
            raise DoesNotFit("it is a link that leads to no file of the source")
        if self._there.policy(path) != "merge":
            raise DoesNotFit("memory, specs and spk-snap's own settings are never carried")
        if self._here.cover.withheld.has(path):
            raise DoesNotFit(_SECRET)
        if self._share.excludes(name):
            raise DoesNotFit(f"the source's {CONFIG_NAME} excludes it")
        data = self._source.evidence.text(node)
        if data is None:
            raise DoesNotFit("it is too large")
        if is_binary(data) and (is_instructions(name) or is_prompt(name)):
            raise DoesNotFit("it is not text")
        return node, data

    def _with_sections(self, name: str, target: str, data: bytes) -> bytes:
        """All that is shared with one instruction file here, which may come from several."""
        known = self._sections.setdefault(target, {})
        headings = None if self._share.has(name) else self._share.headings(name) or None
        for key, lines in chosen_sections(data, headings).items():
            known.setdefault(key, lines)
        return as_text(known.values())

    def _is_worth_naming(self, name: str, path: str) -> bool:
        """Whether it may be a house rule that is lacking here. Workflows and settings are each project's."""
        there, data = self._there, self._there.read(path) or b""
        is_read = prompt_at(name) or any(agent.reads(name) for agent in there.agents.values())
        if is_instructions(name):
            is_read = bool(chosen_sections(data, None))
        if not (is_read or top_folder(name) == ".specify") or there.policy(path) != "merge":
            return False
        if listed_kind(name) in ("settings", "ignore") or there.is_another_kits(path):
            return False
        targets = filter(None, self._targets(name))
        is_lacking = any(
            not same_text(data, self._here.read(self._here.resolved(each)) or b"") for each in targets
        )
        return is_lacking and self._is_own(name, path) and not _may_be_secret(name, data)

    def _name_idle_items(self, files: dict[str, str]) -> None:
        """A typing error in `share` would otherwise pass for success, or withdraw what it used to name."""
        idle = dict.fromkeys(self._share.unmatched(list(files)), "matches no file there")
        for item, (file, heading) in self._share.sections.items():
            if not chosen_sections(self._there.read(files.get(file, file)) or b"", [heading]):
                idle[item] = "there is no such section"
        for item, why in idle.items():
            if self._record.has_shared_files():
                hint = f"Mend that item in the source's {CONFIG_NAME}. To withdraw it, take it out of share."
                raise ConfigError(f"{item} is in the source's share, but {why}", hint)
            self.skipped[item] = f"it is in the source's share, but {why}"


def _may_be_secret(name: str, data: bytes) -> bool:
    """A skill may well be about tokens, so the name of a text or a script says nothing."""
    file, form = posixpath.basename(name), format_of(name, data)
    if ".local." in file:
        return True
    if form.is_prose or form.is_script or is_prompt(name):
        return bool(line_with_key(data))
    return is_key_in(data) or (often_holds_tokens(file) and listed_kind(name) != "settings")
