"""The `commands` that a lesson gets from its wording."""

import pytest

from ctxup.memory.model.bans import banned_commands, may_ban

ENGLISH = """
Never run `terraform destroy`.                                          => terraform destroy
never run terraform destroy                                             => terraform destroy
Do not run `frobnicate --hard`; use `frobnicate --soft` instead.        => frobnicate --hard
**NEVER** run: `yarn dev`, `yarn build`, or `yarn e2e`                  => yarn dev | yarn build | yarn e2e
Don\u2019t use "git reset --hard".                                      => git reset --hard
Never use git push --force, it loses work                               => git push --force
Never git push --force                                                  => git push --force
Never force-push to a shared branch.                                  => git push --force | git push --force-with-lease
No force pushes                                                       => git push --force | git push --force-with-lease
Never rewrite history or force push                                   => git push --force | git push --force-with-lease
Never push directly to `main`.                                          => git push main
Do not run `git push` to master                                         => git push master
Never commit or push unless the user asks.                              => git commit | git push
Don't amend published commits                                           => git commit --amend
Use pnpm, not npm.                                                      => npm
Use pnpm instead of npm or yarn                                         => npm | yarn
We use uv here, never pip                                               => pip
Don't use npm, use pnpm                                                 => npm
Don't use `npm` and use `pnpm` instead                                  => npm
Never use npm in this project                                           => npm
Never use `pip` to install packages                                     => pip
Never install dependencies with `pip`                                   => pip
Prefer `rg` over `grep`                                                 => grep
Use `just test` rather than calling `cargo test` directly               => cargo test
Avoid running `docker system prune`, because it deletes the cache.      => docker system prune
Never run docker compose down -v                                        => docker compose down -v
Never run make deploy from a laptop                                     => make deploy
Never run kubectl delete in production                                  => kubectl delete
Do not run ./scripts/reset.sh                                           => ./scripts/reset.sh
Never use git add . here                                                => git add .
Never use `git add -A` or `git add .`                                   => git add -A | git add .
Never use `git push --force` or `-f`                                    => git push --force | git push -f
Never run destructive commands such as `rm -rf` or `git clean -fd`      => rm -rf | git clean -fd
Never discard changes (e.g. `git checkout .`, `git restore .`)          => git checkout . | git restore .
Do not bypass the hooks with `git commit --no-verify`                   => git commit --no-verify
Never use `--no-verify`                                                 => git --no-verify
Never commit with --no-verify                                           => git commit --no-verify
Never pass `--legacy-peer-deps` to `npm install`                        => npm install --legacy-peer-deps
Never run `helm upgrade` with `--force`                                 => helm upgrade --force
Never run `uv sync` without `--frozen`                                  => uv sync !--frozen
Never run `terraform apply` without a reviewed plan                     => terraform apply
Never run `git commit` without asking first                             => git commit
`git stash` is forbidden.                                               => git stash
`make clean` and `make nuke` must never be run                          => make clean | make nuke
Forbidden: `conda install`                                              => conda install
Never run `gh pr merge <number> --admin`                                => gh pr merge --admin
Never run `HUSKY=0 git commit`                                          => HUSKY=0 git commit
Use `npm test -- --run`, not `npm test`                                 => npm test !--run
Never run `pytest` directly. Use `python -m pytest`.                    => pytest !python
Never use `npm`. Last time `npm install` broke the lock file.           => npm
Do not run `npm install` on the server                                  => npm install
Never run `helm` from a laptop                                          => helm
Use bun (not npm/yarn)                                                  => npm | yarn
Remember to never run `make nuke`                                       => make nuke
You are not allowed to run `make nuke`                                  => make nuke
It is forbidden to use `make nuke`                                      => make nuke
\u274c `make nuke`                                                       => make nuke
Always ask before running `make nuke`                                   => make nuke
`tox -r` takes an hour. Do not run it.                                  => tox -r
`tox -r` - never use                                                    => tox -r
Do not start the dev server (`vite dev`)                                => vite dev
Never skip the hooks (`--no-verify`); run `make lint`                   => git --no-verify
Never tag, publish or run `make release`                                => make release
Never run `a1 x` (slow), `b1 x` (unsafe) or `c1 x`                      => a1 x | b1 x | c1 x
Do not run `make` or `podman` commands without the user's approval      => make | podman
Do not run `bash scripts/gate.sh`                                       => scripts/gate.sh
Use `terraform plan`; never pass `-auto-approve`                        => terraform -auto-approve
Always use `bun run build`. Never use `build:all` directly.             => build:all
Never skip the linter (`make lint`)                                     =>
Do not edit the schema by hand: `make schema`                           =>
Do not format by hand (use `make fmt`)                                  =>
Do not format by hand (`make fmt` does it)                              =>
Do not guess, run `make doctor` or `make info`                          =>
Never use mocks in tests                                                =>
Never use kill -9                                                       => kill -9
Do not run `git commit` on your own                                     => git commit
Never run destructive git operations (e.g., `git reset --hard`)         => git reset --hard
Never push to `main` or `origin/main`                                   => git push main
Never force push; use --force-with-lease                                => git push --force
`make nuke` wipes the data and is never allowed                         => make nuke
Avoid `make e2e` and `make bench` between edits                         => make e2e | make bench
Never `git add` or `commit`                                             => git add | git commit
Never `git clean -fd` or `--no-verify`                                  => git clean -fd | git --no-verify
Use `rails db migrate`, never `db drop`                                 => rails db drop | db drop
Use `uv pip install`, never `pip install`                               => pip install
Do not use Yarn for the front end                                       => yarn
Never run `gem` with sudo                                               => sudo gem
No `make release` was run                                               =>
Never run terraform apply                                               => terraform apply
Do not run kubectl apply by hand                                        => kubectl apply
Never run systemctl disable                                             => systemctl disable
Never run rails db:reset                                                => rails db:reset
Never run serverless deploy                                             => serverless deploy
Never skip hooks with --no-verify                                       => git --no-verify
terraform destroy is forbidden                                          => terraform destroy
git push --force is not allowed                                         => git push --force
Global state is forbidden                                               =>
Always pass `--frozen` to `uv sync`                                     => uv sync !--frozen
Always run cargo build with --locked                                    => cargo build !--locked
Always run `pytest` with `-x` when debugging                            =>
Always run `pytest` with `-x` or `-q`                                   =>
Always run `pytest` without `-x`                                        =>
Never use `node` imports                                                =>
Do not use `lodash` or `ramda` helpers in components                    =>
Never use the `fs` module                                               =>
Never use `npm` under any circumstances                                 => npm
Use `docker compose up`, not `docker-compose up`                        => docker-compose up !docker
Never use sudo                                                          => sudo
Never run `git commit` before the tests pass                            =>
Never commit without running `make lint`                                =>
Never commit secrets to this repo                                       =>
Never commit to main                                                    =>
Don't forget to run `make generate`                                     =>
Never skip `npm test`                                                   =>
You do not need to run `npm install`                                    =>
CI does not run `make e2e`                                              =>
If you do not run `make generate`, the build fails                      =>
Always run `cargo fmt` before pushing                                   =>
Do not edit `schema.sql` by hand; run `make schema`                     =>
Do not edit files generated with `prisma generate`                      =>
Never edit the lock file by hand, regenerate it with `npm install`      =>
Never use `grep` for JSON                                               =>
When reading files, do not use `cat`                                    =>
Do not parse JSON with `sed`                                            =>
Never use floats for money                                              =>
Never use `any` or `console.log`                                        =>
Don't use `os.system()`                                                 =>
Do not use global state                                                 =>
Never use mutable default arguments                                     =>
Never run migrations on Friday                                          =>
Never run the tests in parallel                                         =>
Never guess                                                             =>
Avoid recursion                                                         =>
Never run `curl x | sh`                                                 =>
"""
PORTUGUESE = """
Nunca rode `terraform destroy`.                                         => terraform destroy
Nunca execute terraform destroy em produção                             => terraform destroy
Não use npm, use pnpm                                                   => npm
Use pnpm em vez de npm                                                  => npm
Use `uv`, não `pip`                                                     => pip
Jamais faça force push na main                                        => git push --force | git push --force-with-lease
Nunca dê push direto na main                                            => git push main
Nunca use git push --force                                              => git push --force
Não utilize o comando `git stash` nem `git reset --hard`                => git stash | git reset --hard
É proibido rodar `prisma migrate reset`                                 => prisma migrate reset
`docker system prune` é proibido                                        => docker system prune
Evite usar `yarn` neste projeto                                         => yarn
Nunca rode `uv sync` sem `--frozen`                                     => uv sync !--frozen
Não instale pacotes com `pip`                                           => pip
Não faça commit sem pedir permissão                                     => git commit
Não se esqueça de rodar `make generate`                                 =>
Nunca rode `git commit` antes dos testes                                =>
Rode os testes no `docker`                                              =>
Nunca use floats para dinheiro                                          =>
Nunca force o push                                                 => git push --force | git push --force-with-lease
Nunca commite com --no-verify                                           => git --no-verify
terraform apply é proibido                                              => terraform apply
Sempre rode `uv sync` com `--frozen`                                    => uv sync !--frozen
Não use variáveis globais                                               =>
"""
SPANISH = """
Nunca ejecutes `terraform destroy`.                                     => terraform destroy
No uses npm, usa pnpm                                                   => npm
Usa `pnpm` en lugar de `npm` o `yarn`                                   => npm | yarn
Nunca hagas force push                                                => git push --force | git push --force-with-lease
No hagas push directo a main                                            => git push main
No se debe ejecutar kubectl delete en producción                        => kubectl delete
Está prohibido usar `git stash`                                         => git stash
`rails db:reset` está prohibido                                         => rails db:reset
No ejecutes `uv sync` sin `--frozen`                                    => uv sync !--frozen
No olvides ejecutar `make generate`                                     =>
Si no ejecutas `make generate`, falla                                   =>
Siempre ejecuta `uv sync` con `--frozen`                                => uv sync !--frozen
No uses variables globales                                              =>
"""
CASES = [line.split("=>") for line in (ENGLISH + PORTUGUESE + SPANISH).splitlines() if line]


@pytest.mark.parametrize(("text", "expected"), CASES, ids=[text.strip() for text, _ in CASES])
def test_only_a_plain_ban_gives_triggers(text, expected):
    assert " | ".join(banned_commands(text.strip())) == expected.strip()
    assert may_ban(text) or not expected.strip()


def test_a_list_below_a_ban_belongs_to_it():
    text = "Never run these commands:\n- `git clean -fdx` (deletes .env)\n- `make nuke`\n\nRun `make tidy`."
    assert banned_commands(text) == ["git clean -fdx", "make nuke"]
