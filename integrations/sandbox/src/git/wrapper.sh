#!/usr/bin/env bash
# Stands in for git in the sandbox. It is a convenience, and protects nothing: the mounts do that.
#  - git would take a tracked file that is hidden for deleted, and commit that. So it gets a copy of the index in which
#    such files are marked skip-worktree.
#  - git cannot replace the read-only .git/config to set an upstream. So it gets a copy of that too.
given=/dev/agent-authz
PATH=${PATH//"${0%/git}:"/}
for list in folders outside hidden; do mapfile -d '' "$list" <"$given/$list"; done
root=${folders[0]} git_folder=${folders[1]} common_folder=${folders[2]}

options=()
while [[ $1 == -* ]]; do
  case $1 in -C | -c | --git-dir | --work-tree | --namespace | --config-env | --attr-source)
    options+=("$1")
    shift
    ;;
  esac
  options+=("$1")
  shift
done

sets_upstream() {
  [[ -w $given/config ]] || return
  case "$* " in
    'checkout '* | 'switch '* | 'push '*'-u '* | 'push '*'--set-upstream '*) true ;;
    'branch '*) [[ ! " $* " =~ \ (-[a-zA-Z]*[mM][a-zA-Z]*|--move)\  ]] ;; # A rename must reach the real HEAD.
    *) false ;;
  esac
}

# These make other repositories, which must not inherit this one's index.
if [[ $1 =~ ^(clone|init|submodule|worktree|)$ ]] ||
  { ((${#outside[@]} + ${#hidden[@]} == 0)) && ! sets_upstream "$@"; } ||
  [[ $(git "${options[@]}" rev-parse --absolute-git-dir 2>/dev/null </dev/null) != "$git_folder" ]]; then
  exec git "${options[@]}" "$@"
fi

work=$(mktemp -d -p /dev/shm) || exit
trap 'rm -rf "$work"' EXIT

at_root() { GIT_LITERAL_PATHSPECS=0 git -C "$root" --git-dir="$git_folder" --work-tree="$root" "$@"; }

# The hidden files in the index that are marked skip-worktree (S), or are not (H).
hidden_files() {
  {
    ((${#outside[@]} == 0)) || at_root ls-files -z -t -- "${outside[@]}"
    ((${#hidden[@]} == 0)) || at_root ls-files -z -t -- "${hidden[@]}"
  } | LC_ALL=C sed -zn "s/^$1 //p" | LC_ALL=C sort -zu
}

copy_index() {
  cp -p "$git_folder/index" "$work/index" || return
  # Without optional locks, git writes the index only to change it.
  export GIT_INDEX_FILE=$work/index GIT_OPTIONAL_LOCKS=0
  at_root update-index -z --skip-worktree --stdin <"$work/marked" && cp "$work/index" "$work/before"
}

save_index() {
  cmp -s "$work/index" "$work/before" && return
  hidden_files S | LC_ALL=C comm -z -12 - "$work/marked" >"$work/still-marked"
  at_root update-index -z --no-skip-worktree --stdin <"$work/still-marked" &&
    (set -o noclobber && cat "$work/index" >"$git_folder/index.lock") &&
    touch -r "$work/index" "$git_folder/index.lock" && mv "$git_folder/index.lock" "$git_folder/index"
}

# A common folder that is the real one in all but its settings.
copy_settings() {
  mkdir "$work/common" && ln -s "$common_folder"/* "$work/common" &&
    cp --remove-destination "$given/config" "$work/common/config"
}

if [[ -s $given/ignored ]]; then
  users_rules=$(git "${options[@]}" config --type=path core.excludesFile) ||
    users_rules=${XDG_CONFIG_HOME:-$HOME/.config}/git/ignore
  { cat "$users_rules" 2>/dev/null; echo; cat "$given/ignored"; } >"$work/ignored"
  options+=(-c "core.excludesFile=$work/ignored")
fi
[[ -n $GIT_INDEX_FILE ]] || hidden_files H >"$work/marked"
[[ ! -s $work/marked ]] || copy_index || exit 128

if sets_upstream "$@"; then
  copy_settings || exit 128
  GIT_COMMON_DIR=$work/common git "${options[@]}" "$@"
  status=$?
  cmp -s "$work/common/config" "$given/config" || cat "$work/common/config" >"$given/config" || exit 128
else
  git "${options[@]}" "$@"
  status=$?
fi
[[ ! -s $work/marked ]] || save_index || exit 128
exit $status
