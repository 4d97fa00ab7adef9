"""Edits a project at random, and compares what the cache gives with what a cold run gives."""

import os
import random
import re
from textwrap import dedent

import leaklint
from tests.harness import write

_CHOICE = re.compile(r"<<(.*?)>>")
_STATEMENT = re.compile(r"\n(?=\n[^\s}])")
_SOURCES = (".py", ".js", ".ts")


class Editor:
    """Holds the files as templates (see `tests.variants`), so that an edit may also make another choice."""

    def __init__(self, root, templates, seed):
        self.root = root
        self.random = random.Random(seed)
        self.files = {name: dedent(template) for name, template in templates.items()}
        self.history = [dict(self.files)]
        self.written = {}
        self.save()

    def save(self):
        texts = {name: _CHOICE.sub(lambda c: c[1].split("||")[0], text) for name, text in self.files.items()}
        for name in self.written.keys() - texts.keys():
            (self.root / name).unlink()
        write(self.root, {name: text.encode() for name, text in texts.items() if self.written.get(name) != text})
        self.written = texts

    def edit(self):
        """Makes one edit, and says which."""
        sources = sorted(name for name in self.files if name.endswith(_SOURCES))
        edits = [self.move_lines, self.drop_line, self.move_statement, self.rename_word]
        edits += [self.delete, self.rename, self.copy, self.switch_branch, self.restore, self.restore]
        edits += [self.choose] * 12 * any(map(_CHOICE.search, self.files.values()))
        edit = self.random.choice(edits) if len(sources) > 1 else self.switch_branch
        edit(self.random.choice(sources or [""]))
        changed = {name for name, _ in self.files.items() ^ self.history[-1].items()}
        self.history.append(dict(self.files))
        self.save()
        return edit.__name__, sorted(changed)

    def choose(self, _):
        choices = [(name, choice) for name, text in sorted(self.files.items()) for choice in _CHOICE.finditer(text)]
        name, choice = self.random.choice(choices)
        options = choice[1].split("||")
        options.insert(0, options.pop(self.random.randrange(1, len(options))))
        self.files[name] = choice.string[: choice.start(1)] + "||".join(options) + choice.string[choice.end(1) :]

    def move_lines(self, name):
        lines = self.files[name].split("\n")
        lines.insert(self.random.randrange(len(lines)), "")
        self.files[name] = "\n".join(lines)

    def drop_line(self, name):
        lines = self.files[name].split("\n")
        at = self.random.randrange(len(lines))
        lines[at] = re.sub(r"\S.*", "pass", lines[at])
        self.files[name] = "\n".join(lines)

    def move_statement(self, name):
        statements = _STATEMENT.split(self.files[name])
        moved = statements.pop(self.random.randrange(len(statements)))
        statements.insert(self.random.randint(0, len(statements)), moved)
        self.files[name] = "\n".join(statements)

    def rename_word(self, name):
        old, new = self.random.choices(re.findall(r"[A-Za-z_]{4,}", self.files[name]) or ["none"], k=2)
        self.files[name] = re.sub(rf"\b{old}\b", new, self.files[name], count=self.random.randrange(2))

    def delete(self, name):
        del self.files[name]

    def copy(self, name):
        stem, suffix = os.path.splitext(name)
        package = "__init__" if suffix == ".py" else "index"
        places = [f"{stem}_new{suffix}", f"{stem}/{package}{suffix}", os.path.basename(name)]
        self.files[self.random.choice([place for place in places if place != name])] = self.files[name]

    def rename(self, name):
        self.copy(name)
        self.delete(name)

    def switch_branch(self, _):
        self.files = dict(self.random.choice(self.history))

    def restore(self, _):
        self.files = dict(self.history[0])


def check_edits(root, templates, seed, count, **options):
    """Returns how many edits changed the findings. Some runs name one file, as a commit hook does."""
    editor, log, changes = Editor(root, templates, seed), [], 0
    before = leaklint.lint([root], cache=True, **options).findings
    for _ in range(count):
        log += [editor.edit() for _ in range(editor.random.choice([1, 1, 1, 2]))]
        sources = sorted(root / name for name in editor.files if name.endswith(_SOURCES))
        is_whole = editor.random.random() < 0.8 or not sources
        paths = [root if is_whole else editor.random.choice(sources)]
        cold = leaklint.lint(paths, **options).findings
        assert leaklint.lint(paths, cache=True, **options).findings == cold, f"seed {seed}, after {log}"
        if is_whole:
            changes += cold != before
            before = cold
    return changes
