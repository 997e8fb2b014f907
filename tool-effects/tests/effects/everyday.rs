//! Strictness is of no use if ordinary work is not understood.

use crate::rules::Rules;
use crate::rules::Verdict::Allow;

#[test]
fn everyday_commands_of_each_toolchain_are_understood() {
    Rules::new(&["exec:*", "file:*:{workspace}/**", "net:*"], &[]).expect(
        Allow,
        r#"
        cargo test --workspace --all-features --no-fail-fast --lib -- --nocapture
        cargo clippy --all-targets --fix --allow-dirty -- -D warnings
        cargo doc --no-deps --document-private-items && cargo tree -i serde -e normal
        cargo add serde --features derive && cargo update -p serde --precise 1.0.0
        cargo nextest run --no-fail-fast -E 'test(parse)' && cargo llvm-cov --html
        rustc --edition 2024 -O src/main.rs && rustfmt --check --edition 2024 src/main.rs
        python3 -u -m pytest -xvs --tb=short --maxfail=1 --cov=src --cov-report=term-missing -p no:cacheprovider
        python3 -m unittest discover -v && python3 -m venv .venv
        pip install -q --no-deps -e . && pip list --outdated --format=json
        uv sync --all-extras --frozen && uv add --dev ruff && uv run --no-sync mypy --strict src
        ruff check --fix --output-format concise . && ruff format --check . && black -q --check .
        npm ci --no-audit --no-fund && npm install -D typescript && npm run build --workspace api
        pnpm -r --filter api test --run && yarn build --watch && bun test --timeout 5000 src
        npx tsc --noEmit -p . && npx eslint --max-warnings 0 src && npx prettier --check src
        npx vitest run --reporter=verbose --coverage && npx jest --runInBand -t parse
        node --test --enable-source-maps src && node --input-type=module -e 'console.log(1)'
        go test -race -count=1 -run 'TestA' -coverprofile=c.out ./... && go tool cover -func=c.out
        go build -ldflags '-s -w' -o app ./cmd/app && go run ./cmd/app --port 80 && go mod tidy && gofmt -l -w .
        mvn -q -DskipTests package && ./gradlew test --tests ApiTest --no-daemon
        javac -d out -cp lib src/Main.java && java -cp out Main
        gcc -std=c11 -O2 -g -Wall -Wextra -fsanitize=address -Isrc -o app src/main.c -lm -pthread
        cmake -S . -B build -DCMAKE_BUILD_TYPE=Debug && make -j 4 -k -C build && ctest --output-on-failure
        git log --oneline --graph --decorate -20 --since=yesterday --stat && git show -s --format=%H HEAD
        git diff --cached --stat -U0 -w && git stash push -u -m wip && git rebase --continue && git cherry-pick -x a1
        git branch -vv --sort=-committerdate && git remote -v && git pull --ff-only && git worktree list --porcelain
        gh pr view 7 --json title -q .title && gh run view 1 --log-failed && gh api --paginate repos/a/b/issues
        docker build -t app . && docker run --rm -it -p 80:80 app ls -l && docker compose up -d --build
        kubectl get pods -A -o wide && kubectl exec -it web-0 -- ls -l && helm list -A
        terraform init -upgrade && terraform fmt -check -recursive && psql -At -d shop -c '\dt'
    "#,
    );
}
