"""The names of types. Like Painless, the lexer tells a type from a variable by its name."""

_SUPPORTED = """
    boolean byte short char int long float double def void
    Object Boolean Byte Short Character Integer Long Float Double Number Math StrictMath
    String CharSequence StringBuilder StringBuffer Pattern Matcher Locale Objects
    Iterable Iterator Collection List ArrayList LinkedList Set HashSet LinkedHashSet
    Map Map.Entry HashMap LinkedHashMap Collections Arrays Comparator
    Stream Collectors Optional OptionalDouble
    ZonedDateTime Instant Duration ZoneId ZoneOffset ChronoUnit ChronoField DayOfWeek Month
    LocalDate TextStyle DateTimeFormatter GeoPoint MovingFunctions
    Exception RuntimeException IllegalArgumentException IllegalStateException ArithmeticException
    NullPointerException ClassCastException NumberFormatException IndexOutOfBoundsException
    UnsupportedOperationException NoSuchElementException DateTimeException DateTimeParseException
"""
_UNSUPPORTED = """
    ArrayDeque Base64 BigDecimal BigInteger BitSet BytesRef Calendar CIDR Clock Currency Date Debug
    DecimalFormat Deque DoubleStream Function BiFunction Consumer Predicate Supplier GregorianCalendar
    Hashtable IntStream IsoFields Json LocalDateTime LocalTime LongStream MessageFormat Normalizer
    NumberFormat OffsetDateTime Period PriorityQueue Queue Random SimpleDateFormat SortedMap SortedSet
    Stack StringJoiner StringTokenizer System TemporalAdjusters TimeZone TreeMap TreeSet UUID Vector
    WeekFields Year YearMonth
"""
_UNSUPPORTED_MEMBERS = """
    abs addFirst addLast asCollection atOffset atTime binarySearch chars codePointAt codePoints
    compareToIgnoreCase contentEquals copyOf counting delete deleteCharAt dissect dropWhile fill findResult
    findResults geohashDistance getBoundingBox getBytes getByPath getCentroid getDate getDates getEra getFirst
    getLast getLats getLons getOffset getRules groupBy groupingBy grok ifPresent insert isLeapYear isNegative
    isZero lengthOfYear listIterator lookingAt mapToObj nCopies negated orElseGet orElseThrow partitioningBy
    peek random regionMatches removeFirst removeLast reset setCharAt shuffle summaryStatistics summingDouble
    summingInt summingLong swap systemDefault thenComparing toLocalDateTime toLocalTime toOffsetDateTime with
    withDayOfYear withLocale withZoneSameLocal comparingByKey comparingByValue ofHours ofOffset ulp
"""

SUPPORTED = frozenset(_SUPPORTED.split())
UNSUPPORTED = frozenset(_UNSUPPORTED.split())
"""Classes that Elasticsearch allows and that esplan refuses by name."""
UNSUPPORTED_MEMBERS = frozenset(_UNSUPPORTED_MEMBERS.split())
"""Likewise for methods and functions. A name that is in no list is taken for a slip."""
