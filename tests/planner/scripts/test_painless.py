"""The language, run once. Each expected text is what Java prints."""

import pytest

from esplan.grammar.scripts import Script
from esplan.planner.scripts import budget
from esplan.planner.scripts.compiled import Purpose, load_script
from esplan.planner.scripts.values import to_text
from esplan.runtime.errors import EsplanError, Unsupported


def compiled(source, purpose=Purpose.TEST, **params):
    return load_script(Script(source=source, params=params), purpose)


def fault_of(source):
    with pytest.raises(EsplanError) as caught:
        compiled(source).run()
    return caught.value


ARITHMETIC = {
    "1 + 2 * 3 - -1": "8",
    "7/2 + ',' + -7/2 + ',' + -7%3 + ',' + 7.5%2": "3,-3,-1,1.5",
    "2147483647 + 1": "-2147483648",
    "-2147483648 / -1": "-2147483648",
    "2147483647 + 1L": "2147483648",
    "1L << 65": "2",
    "(-8 >>> 28) + ' ' + (-8L >>> 60) + ' ' + (-8 >> 1)": "15 15 -4",
    "(int)3.9e20 + ':' + (long)-3.9e20 ": "2147483647:-9223372036854775808",
    "'' + (byte)300 + (char)97 + (int)Double.NaN": "44a0",
    "1f / 3": "0.33333334",
    "1.0 / 0": "Infinity",
    "5 & 3 | 8 ^ 1": "9",
    "def x = 1; x += 1.5; x": "2",
    "byte b = 1; b += 200; b": "-55",
    "(true ? 1 : 2.0) / 2": "0.5",
    "def a = 1; (true ? a : 2.0) / 2": "0",
    "Math.max(1, 2) + ' ' + Math.round(2.5) + ' ' + Math.round(-2.5)": "2.0 3 -2",
    "1 == 1.0 && [1].contains(1) && ![1].contains(1L)": "true",
}
CONTROL = {
    "int f(int n) { return n < 2 ? 1 : n * f(n - 1) } f(10)": "3628800",
    "int s = 0; for (int i = 0; i < 10; i++) { if (i == 3) continue; if (i > 6) break; s += i } s": "18",
    "int i = 0; do { i++ } while (i < 5); i": "5",
    "if (1 > 2) { return 1 }": "null",
    "if (1 > 2) { 1 } else { 2 } // the last expression is the result": "2",
    "def x = null; x?.foo ?: 'default'": "default",
    "try { Integer.parseInt('x') } catch (NumberFormatException e) { e.message }": 'For input string: "x"',
    "def x = 5; x instanceof Integer && !(x instanceof Long) && x instanceof Number": "true",
}
LIBRARY = {
    "'a' + 1 + null + true + 1.0e10 + 1e-4f": "a1nulltrue1.0E101.0E-4",
    "'Hello'.substring(1, 3).toUpperCase() + 'a,b'.splitOnToken(',')[1] + '😀x'.length()": "ELb3",
    "String.format('%05d %.2f %-3s|%,d', new def[] {42, 2.675, 'y', 1234567})": "00042 2.68 y  |1,234,567",
    "'abc'.hashCode()": "96354",
    "'abc' =~ /b/ && !('abc' ==~ /b/)": "true",
    r"def m = /(\d+)-(\d+)/.matcher('a 12-34'); m.find() ? m.group(2) : 'no'": "34",
    "/a/.matcher('banana').replaceAll('[$0]')": "b[a]n[a]n[a]",
    "'banana'.replaceAll(/a/, m -> m.group().toUpperCase())": "bAnAnA",
    "/,/.split('a,b,,').length": "2",
    "def l = [3, 1, 2]; l.sort((a, b) -> b - a); l": "[3, 2, 1]",
    "def l = [1, 2, 3]; l.remove(0); l.removeIf(x -> x == 3); l": "[2]",
    "[3, 1, 2].stream().map(x -> x * 2).filter(x -> x > 2).collect(Collectors.toList())": "[6, 4]",
    "[1, 2, 3].stream().mapToInt(Integer::intValue).sum()": "6",
    "double[] d = new double[3]; d[1] = 2; d[-2] + d.length": "5.0",
    "def m = ['a': 1, 'b': 2]; m.keySet().removeIf(k -> k == 'a'); m.b++; m": "{b=3}",
    "def m = [:]; m.merge('a', 1, Integer::sum); m.computeIfAbsent('b', k -> []).add(1); m": "{a=1, b=[1]}",
    "new HashSet([1, 1, 2]).size()": "2",
    "ZonedDateTime.parse('2020-01-31T10:15:30Z').plusMonths(1)": "2020-02-29T10:15:30Z",
    "ZonedDateTime.parse('2020-01-31T10:15:00+02:00')"
    ".withZoneSameInstant(ZoneId.of('Europe/Berlin'))": "2020-01-31T09:15+01:00[Europe/Berlin]",
    "ChronoUnit.MONTHS.between(ZonedDateTime.parse('2020-01-31T10:15:30Z'), "
    "ZonedDateTime.parse('2021-03-01T10:15:29Z'))": "12",
    "Instant.ofEpochMilli(1500000000120L).atZone(ZoneId.of('UTC'))"
    ".format(DateTimeFormatter.ofPattern('yyyy/MM/dd HH'))": "2017/07/14 02",
    "ZonedDateTime.of(2020, 2, 29, 1, 2, 3, 0, ZoneId.of('Z'))"
    ".dayOfWeek.getDisplayName(TextStyle.FULL, Locale.ENGLISH)": "Saturday",
    "ZonedDateTime.parse('2020-01-31T23:15:30-05:00')"
    ".withMonth(2).withHour(1).toLocalDate().plusDays(1)": "2020-03-01",
    "try { LocalDate.parse('x') } catch (DateTimeParseException e) { 'no date' }": "no date",
    "MovingFunctions.linearWeightedAvg(new double[] {2, 5})": "4.0",
    "MovingFunctions.max(new double[] {1.0, 2.0, Double.NaN})": "2.0",
}


@pytest.mark.parametrize(("source", "expected"), {**ARITHMETIC, **CONTROL, **LIBRARY}.items())
def test_result(source, expected):
    assert to_text(compiled(source).run()) == expected


@pytest.mark.parametrize(
    ("source", "offset", "cause"),
    [
        ("1 + ", 4, "unexpected end of script"),
        ("1 + # 2", 4, "unexpected character [#]"),
        ("a b", 2, "invalid sequence of tokens near ['b']"),
        ("1 + parms.x", 4, "cannot resolve symbol [parms]"),
        ("int x = 1.5; x", 8, "Cannot cast from [double] to [int]"),
        ("3000000000", 0, "Invalid int constant"),
        ("'a'.__class__()", 3, "The method [__class__]"),
        ("doc['a'].value", 0, "cannot resolve symbol [doc]"),
        ("params = 1", 7, "read-only"),
        ("1; 2", 0, "not a statement"),
        ("break", 0, "outside of a loop"),
        ("-" * 5000 + "+ 1", 0, ""),
        ("(" * 3000 + "1" + "+1)" * 3000, 0, "nested too deeply"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_fault_in_the_source_is_found_before_it_runs(source, offset, cause):
    with pytest.raises(EsplanError) as caught:
        compiled(source)
    assert (caught.value.type, caught.value.reason) == ("script_exception", "compile error")
    assert cause in caught.value.caused_by.reason
    assert len(source) > 100 or caught.value.offset == offset


def test_a_class_outside_the_subset_is_refused_by_name():
    with pytest.raises(Unsupported, match=r"\[SimpleDateFormat\]"):
        compiled("new SimpleDateFormat('yyyy')")
    with pytest.raises(Unsupported, match=r"\[Math.random\]"):
        compiled("Math.random()")


@pytest.mark.parametrize(
    ("source", "kind"),
    [
        ("def zero = 0; 1 / zero", "arithmetic_exception"),
        ("def x = null; x.foo", "null_pointer_exception"),
        ("def y = 5L; int x = y; x", "class_cast_exception"),
        ("[1][3]", "index_out_of_bounds_exception"),
        ("throw new IllegalStateException('no')", "illegal_state_exception"),
        ("'a'.__class__", "illegal_argument_exception"),
        ("Collections.reverse('a')", "class_cast_exception"),
    ],
)
def test_a_fault_while_it_runs_is_a_java_exception(source, kind):
    fault = fault_of(source)
    assert (fault.reason, fault.caused_by.type) == ("runtime error", kind)


@pytest.mark.parametrize(
    ("source", "limit"),
    [
        ("while (true) { try { int x = 1 } catch (Exception e) {} }", "loop"),
        ("int f(int n) { f(n + 1) } f(0)", "nested"),
        ("String s = 'x'; for (int i = 0; i < 99; i++) { s += s } s", "allocated"),
        ("new int[100000][100000]", "allocated"),
        ("def l = [1]; for (int i = 0; i < 99; i++) { l.addAll(l) } l", "allocated"),
        ("def l = ['x']; for (int i = 0; i < 99; i++) { l = [l, l] } l.toString()", "allocated"),
    ],
)
def test_limits(source, limit, monkeypatch):
    monkeypatch.setattr(budget, "MAX_STEPS", 1000)
    monkeypatch.setattr(budget, "MAX_BYTES", 100_000)
    fault = fault_of(source).caused_by
    assert fault.type == "painless_error"
    assert limit in fault.reason


def test_an_update_changes_a_copy():
    before = {"op": "index", "_source": {"views": 1, "ratio": 0.5}}
    source = """
        for (entry in params.entrySet()) { ctx._source[entry.getKey()] = entry.getValue(); }
        ctx._source.views += params.inc
    """
    after = compiled(source, Purpose.UPDATE, inc=2).update(before)
    assert after["_source"] == {"views": 3, "ratio": 0.5, "inc": 2}
    assert before["_source"] == {"views": 1, "ratio": 0.5}


def test_a_source_that_holds_itself_is_refused():
    with pytest.raises(EsplanError, match="self-referencing"):
        compiled("ctx._source.me = ctx._source", Purpose.UPDATE).update({"_source": {}})


def test_pipeline_scripts():
    assert compiled("params.a / params.b", Purpose.BUCKET).number({"a": 1.0, "b": 4.0}) == 0.25
    assert compiled("params.a > 1", Purpose.BUCKET).test({"a": 2.0})
    assert compiled("MovingFunctions.ewma(values, 0.5)", Purpose.MOVING_FN).number(values=[1, 3, 6]) == 4


def test_equal_scripts_are_equal_values():
    assert len({compiled("params.a", a=1), compiled("params.a", a=1), compiled("params.a", a=2)}) == 2
