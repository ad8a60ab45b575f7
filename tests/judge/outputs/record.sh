#!/bin/bash
# Records the outputs beside this script from the real runners. Needs pytest (with xdist), node, jest, vitest, mocha,
# cargo and go on the path. Each suite has three tests that pass, one that is skipped, and two that fail: `rounds` and
# `splits`. With arguments, only those recordings are made again.
outputs=$(cd "$(dirname "$0")" && pwd)
project=$(mktemp -d)
trap 'rm -rf "$project"' EXIT
cd "$project" || exit
wanted=" $* "

record() {
    [[ $wanted == "  " || $wanted == *" $1 "* ]] || return
    # Paths and the host name would tie a recording to one machine.
    bash -c "$2" 2>&1 | sed -E "s#$project#/project#g; s#/[^ \"'(]*/(node_modules|lib/python3|bin/python|rustlib)#/env/\1#g
        s#hostname=\"[^\"]*\"#hostname=\"host\"#g" >"$outputs/$1.txt"
}

cat >price.py <<'END'
def cents(amount):
    return int(amount * 100)


def split(total, ways):
    return total // ways
END
cat >test_price.py <<'END'
import unittest

from price import cents, split


class Price(unittest.TestCase):
    def test_zero(self):
        self.assertEqual(cents(0), 0)

    def test_one(self):
        self.assertEqual(cents(1), 100)

    def test_half(self):
        self.assertEqual(split(4, 2), 2)

    def test_rounds(self):
        self.assertEqual(cents(0.29), 29)

    def test_splits(self):
        self.assertEqual(split(4, 0), 0)

    @unittest.skip("later")
    def test_taxes(self):
        pass
END
cat >test_cases.py <<'END'
import unittest


class Cases(unittest.TestCase):
    def test_fine(self):
        pass

    def test_each(self):
        for n in range(3):
            with self.subTest(n=n):
                self.assertEqual(n, 0)
END
cat >test_words.py <<'END'
import pytest


@pytest.mark.parametrize("text", ["a - b", "c"])
def test_word(text):
    print("looking at", text)
    assert text == "c"


@pytest.mark.xfail
def test_known():
    assert False
END
echo 'import missing' >test_broken.py
record pytest 'pytest test_price.py'
record pytest-quiet 'pytest -q test_price.py'
record pytest-verbose 'pytest -v test_price.py'
record pytest-xdist 'pytest -v -n 2 test_price.py'
record pytest-colour 'pytest --color=yes test_price.py'
record pytest-short 'pytest -q --tb=short test_price.py'
record pytest-parameters 'pytest -q test_words.py'
record pytest-deselected 'pytest -q test_price.py -k "not rounds and not splits"'
record pytest-broken 'pytest -q test_broken.py'
record pytest-none 'pytest -q price.py'
record junit-pytest 'pytest -q test_price.py --junitxml=out.xml >/dev/null; cat out.xml'
record unittest 'python -m unittest test_price'
record unittest-verbose 'python -m unittest -v test_price'
record unittest-subtests 'python -m unittest test_cases'
record unittest-passing 'python -m unittest test_price -k zero -k taxes'
record traceback 'python -c "import json, price; json.loads(\"1\", parse_int=lambda n: price.split(1, 0))"'

echo '{}' >package.json
cat >price.js <<'END'
exports.cents = (amount) => Math.floor(amount * 100);
exports.split = (total, ways) => ways.share(total);
END
suite='describe("price", () => {
  it("zero", () => equal(cents(0), 0));
  it("one", () => equal(cents(1), 100));
  it("two", () => equal(cents(2), 200));
  it("rounds", () => equal(cents(0.29), 29));
  it("splits", () => equal(split(4, 0), 0));
  it.skip("taxes", () => {});
});'
uses='const { cents, split } = require("./price.js");'
printf '%s\n' "$uses" 'const equal = (a, b) => expect(a).toBe(b);' "$suite" >price.test.js
printf '%s\n' "$uses" 'const equal = require("node:assert").strictEqual;' "$suite" >mocha.js
printf '%s\n' 'const { describe, it } = require("node:test");' | cat - mocha.js >node.js
echo 'require("./missing.js");' >broken.test.js
record jest 'jest price'
record jest-verbose 'jest --verbose --colors price'
record jest-broken 'jest broken'
record vitest 'NO_COLOR=1 vitest run --globals price'
record vitest-verbose 'FORCE_COLOR=1 vitest run --globals --reporter=verbose price'
record vitest-broken 'NO_COLOR=1 vitest run --globals broken'
record tap-vitest 'vitest run --globals --reporter=tap price'
record junit-vitest 'vitest run --globals --reporter=junit price'
record mocha 'mocha mocha.js'
record tap-mocha 'mocha -R tap mocha.js'
record node-spec 'node --test --test-reporter=spec node.js'
record node-tap 'node --test --test-reporter=tap node.js'
record junit-node 'node --test --test-reporter=junit node.js'

mkdir src
printf '[package]\nname = "price"\nversion = "0.1.0"\nedition = "2021"\n' >Cargo.toml
cat >src/lib.rs <<'END'
/// ```
/// assert_eq!(price::cents(2.0), 200);
/// ```
pub fn cents(amount: f64) -> i64 { (amount * 100.0) as i64 }
pub fn split(total: i64, ways: i64) -> i64 { total / ways }

#[cfg(test)]
mod tests {
    use super::*;
    #[test] fn zero() { assert_eq!(cents(0.0), 0); }
    #[test] fn one() { assert_eq!(cents(1.0), 100); }
    #[test] fn rounds() { assert_eq!(cents(0.29), 29); }
    #[test] fn splits() { assert_eq!(split(4, 0), 0); }
    #[test] #[ignore] fn taxes() {}
}
END
record cargo 'cargo test --no-fail-fast'
record cargo-quiet 'cargo test -q --no-fail-fast'
echo 'pub fn tax() -> i64 { "none" }' >>src/lib.rs
record cargo-broken 'cargo test'

printf 'module price\n\ngo 1.21\n' >go.mod
cat >price.go <<'END'
package price

func Cents(amount float64) int { return int(amount * 100) }
END
cat >price_test.go <<'END'
package price

import "testing"

func equal(t *testing.T, got, want int) {
	if got != want {
		t.Errorf("got %d, want %d", got, want)
	}
}
func Test_zero(t *testing.T)   { equal(t, Cents(0), 0) }
func Test_one(t *testing.T)    { equal(t, Cents(1), 100) }
func Test_two(t *testing.T)    { equal(t, Cents(2), 200) }
func Test_rounds(t *testing.T) { equal(t, Cents(0.29), 29) }
func Test_splits(t *testing.T) { equal(t, Cents(0.57), 57) }
func Test_taxes(t *testing.T)  { t.Skip("later") }
END
record go 'go test ./...'
record go-verbose 'go test -v ./...'
record go-json 'go test -json ./...'
record go-passing 'go test -run zero ./...'
echo 'func Tax() int { return "none" }' >>price.go
record go-broken 'go test ./...'
