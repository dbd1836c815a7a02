"""Made-up sessions that work on branches, hand their work on, edit files and commit."""

from datetime import timedelta

from tests.transcripts import START, Session, tokens


def id_of(number):
    return f"{number:08x}-0000-4000-8000-000000000000"


def worker(number, branch="main", *, after=None, slug=None, cwd="/work/shop", title=None):
    """The main transcript of a session that starts at hour `number`, with one response of 100 tokens out.

    With `after` it opens with a plan that names that session's transcript, and with `after=True` one that names none.
    """
    main = Session(id_of(number), title=title, cwd=cwd, branch=branch, start=START + timedelta(hours=number)).main
    if slug:
        main.common["slug"] = slug
    if after is None:
        return main.prompt(0).reply(1)
    text = "Implement the following plan:\n\n# Add a cart\n\n"
    if after is not True:
        text += f"If you need specific details, read the full transcript at: /projects/p/{id_of(after)}.jsonl"
    return main.prompt(0, text, planContent="# Add a cart").reply(1)


def switch(main, t, branch, output=100):
    """A turn on another branch."""
    main.session.branch = branch
    return main.prompt(t).reply(t + 1, usage=tokens(output))


def edit(main, t, path):
    call = main.session.fresh("call")
    main.call(t, "Edit", call, file_path=f"{main.session.cwd}/{path}", old_string="a\n", new_string="b\nc\n")
    return main.result(t + 1, call)


def commit(main, t, hash_, subject="Add a cart"):
    call = main.session.fresh("call")
    main.call(t, "Bash", call, command="git commit -am x")
    return main.result(t + 1, call, f"[{main.session.branch} {hash_}] {subject}")


def pull_request(main, t, number):
    call = main.session.fresh("call")
    main.call(t, "Bash", call, command="gh pr create")
    return main.result(t + 1, call, f"https://github.com/o/shop/pull/{number}")
