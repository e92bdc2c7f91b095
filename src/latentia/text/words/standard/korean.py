"""Take the particles off Korean nouns, without a dictionary.

Three things keep a noun whole that only ends like a particle. Many particles have one form after a
consonant and another after a vowel, so the 가 of 전문가 is none. A single syllable is left only if
it is a common noun, so 국가 and 회의 stay. And the frequent exceptions are listed. The lists are
part of the tokenizer's name, and so must not change.
"""

from collections.abc import Mapping

_AFTER_CONSONANT = """이 은 을 과 과는 과의 과도 으로 으로는 으로도 으로의 으로만 으로서 으로써
    으로부터 이나 이랑 이란 이라는 이라고 이라도 이다 이며 이고 이었다 이에요 이었습니다"""
_AFTER_VOWEL = "가 는 를 와 와는 와의 와도 랑 라는 라고 였다 예요 였습니다"
_AFTER_VOWEL_OR_L = "로 로는 로도 로의 로만 로서 로써 로부터"
_AFTER_ANY = """의 도 만 만은 만이 만을 만의 에 에는 에도 에만 에의 에서 에서는 에서도 에서만 에서의
    에서부터 에게 에게는 에게도 에게서 한테 한테는 한테서 께서 께서는 까지 까지는 까지도 까지의 부터
    부터는 보다 보다는 처럼 마다 조차 마저 만큼 밖에 입니다"""
_SHORT_NOUNS = frozenset(
    "집책돈물밥말일길눈손발몸맛값꿈힘술옷방문산강땅빛불밤낮봄삶법글꽃곳것때뜻앞뒤속밖위옆끝팀앱폰"
    "차비배개피약병형왕팬빵잠맘돌별숲쌀틀줄날달년월명원등중후전점수나너저그내네제"
)
#: Nouns whose last syllable looks like a particle: those that also end compounds, and the others.
_ENDS = tuple(
    """
    고양이 어린이 원숭이 호랑이 젊은이 늙은이 지팡이 팽이 손잡이 걸이 볶이 올챙이 거북이 부엉이
    지렁이 덩이 송이 쟁이 둥이 뱅이 멍멍이 놀이 살이 맞이 돈벌이 맞벌이 풀이 받이 잡이 꽂이
    닦이 깎이 붙이 돋이 글쓴이 지은이 없이 같이 일일이 깊이 높이 먹이 주의 협의 논의
    합의 토의 전문의 제주도 경기도 강원도 충청도 전라도 경상도 북도 남도 울릉도 거제도 강화도
    여의도 반도 만족도 인지도 신뢰도 선호도 중요도 난이도 정확도 해상도 완성도 의존도 충성도
    기여도 지지도 위험도 이해도 집중도 참여도 활용도 민감도 설계도 아보카도 속도 온도 습도 밀도
    농도 빈도 태도 철도 년도 궤도 포도 횡단보도 세계지도 하수도 상수도 도로 산책로 등산로
    활주로 원자로 을지로 대학로 고속도로 마이크로 매크로
    태권도 흥미도 혼잡도 관심도 호감도 청렴도 자립도 오염도
    외톨이 재떨이 맹이 돌멩이 굼벵이 오뚝이 곰돌이 구렁이
    번화가 만화가 공시지가 국무회의 정상회의 화상회의
    메트로 레트로 히어로 스스로 그대로 제대로 실제로
    정치가 투자가 평가 애호가 연구가 연주가 판매가 소매가 도매가 매매가 최저가 최고가 휴가 허가
    국문학과 영문학과 경영학과 외과 산부인과 정신과 결과 오키나와 사랑 자랑 불만 미만 백만 천만
    십만 하지만 그렇지만
    """.split()  # noqa: SIM905
)
_NOUNS = frozenset(
    """
    날로 별로 차로 저가 수가 위로 피로 그만 비만 수만 중도 강도 제도 수도 전도 차도 강의
    문의 불의 수의 제의 내의 제로 수로 길이 전이 전과 누에
    """.split()  # noqa: SIM905
)
_NO_PLURAL = ("만들", "흔들", "핸들", "캔들", "번들", "샌들", "힘들")
_CONSONANT, _L, _VOWEL = "consonant", "ㄹ", "vowel"
_PARTICLES = {
    particle: sounds
    for listed, sounds in (
        (_AFTER_CONSONANT, {_CONSONANT, _L}),
        (_AFTER_VOWEL, {_VOWEL}),
        (_AFTER_VOWEL_OR_L, {_VOWEL, _L}),
        (_AFTER_ANY, {_CONSONANT, _L, _VOWEL}),
    )
    for particle in listed.split()
}
_LONGEST = max(map(len, _PARTICLES))


def _is_syllable(character: str) -> bool:
    return "가" <= character <= "힣"


def is_korean(frequencies: Mapping[str, float]) -> bool:
    """Return whether a third of some words' tokens end in Hangul."""
    n_hangul = sum(count for word, count in frequencies.items() if _is_syllable(word[-1:]))
    return 3 * n_hangul > sum(frequencies.values())


def _takes(noun: str, particle: str) -> bool:
    if particle not in _PARTICLES:
        return False
    if not _is_syllable(noun[-1]):  # as in ai가
        return True
    final = (ord(noun[-1]) - ord("가")) % 28
    sound = _VOWEL if final == 0 else _L if final == 8 else _CONSONANT
    is_noun = len(noun) > 1 or noun in _SHORT_NOUNS or particle[0] in "을를에"
    return is_noun and sound in _PARTICLES[particle]


def _listed(noun: str) -> int:
    """Return the length of a word's longest listed end."""
    return max(len(end) for end in _ENDS if noun.endswith(end)) if noun.endswith(_ENDS) else 0


def without_particles(word: str) -> str:
    """Return a word without its particles and its plural mark.

    >>> [without_particles(word) for word in ("학교에서는", "학생들이", "고양이", "전문가")]
    ['학교', '학생', '고양이', '전문가']
    """
    if not _is_syllable(word[-1]) or word in _NOUNS:
        return word
    splits = range(max(1, len(word) - _LONGEST), len(word))
    nouns = [word[:end] for end in splits if _takes(word[:end], word[end:])]
    noun = max([*nouns, word], key=_listed)
    return noun[:-1] if len(noun) > 2 and noun[-1] == "들" and noun[-2:] not in _NO_PLURAL else noun
