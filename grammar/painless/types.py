"""The names of types. Like Painless, the lexer tells a type from a variable by its name."""

_SUPPORTED = """
    boolean byte short char int long float double def void
    Object Boolean Byte Short Character Integer Long Float Double Number Math StrictMath
    String CharSequence StringBuilder StringBuffer Pattern Matcher Locale Objects
    Iterable Iterator Collection List ArrayList LinkedList Set HashSet LinkedHashSet
    Map Map.Entry HashMap LinkedHashMap Collections Arrays Comparator
    Stream Collectors Optional OptionalDouble
    ZonedDateTime Instant Duration ZoneId ZoneOffset ChronoUnit ChronoField DayOfWeek Month
    TextStyle DateTimeFormatter GeoPoint MovingFunctions
    Exception RuntimeException IllegalArgumentException IllegalStateException ArithmeticException
    NullPointerException ClassCastException NumberFormatException IndexOutOfBoundsException
    UnsupportedOperationException NoSuchElementException DateTimeException
"""
_UNSUPPORTED = """
    ArrayDeque Base64 BigDecimal BigInteger BitSet BytesRef Calendar CIDR Clock Currency Date Debug
    DecimalFormat Deque DoubleStream Function BiFunction Consumer Predicate Supplier GregorianCalendar
    Hashtable IntStream IsoFields Json LocalDate LocalDateTime LocalTime LongStream MessageFormat Normalizer
    NumberFormat OffsetDateTime Period PriorityQueue Queue Random SimpleDateFormat SortedMap SortedSet
    Stack StringJoiner StringTokenizer System TemporalAdjusters TimeZone TreeMap TreeSet UUID Vector
    WeekFields Year YearMonth DateTimeParseException
"""

SUPPORTED = frozenset(_SUPPORTED.split())
UNSUPPORTED = frozenset(_UNSUPPORTED.split())
"""Classes that Elasticsearch allows and that esplan refuses by name."""
