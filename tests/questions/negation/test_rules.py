"""Every question here is synthetic. In a case, [a>b] is the edit that negation must make."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autocast.questions.negation.rules import MAX_PARSED_CHARACTERS, PLAIN_OPENING, negate

IN_PLACE = """
Will Arcadia [>not ]hold an election before 2031?
Will Arcadia [>not ]officially and publicly recognise Borduria?
Will the price of tin [>not ]exceed $40,000 on any day in May?
Will the U.S. [>not ]default on its debt before Jan. 1, 2031?
Will Tom Vance Jr. [>not ]win both Elm and Oak counties?
Will Arcadia [>not ]test-fire a missile?
Will the court [>not ]rule that the league's pay caps violate the law?
Will the firm that the regulator fined last year [>not ]pay the fine?
Will countries that export tin [>not ]cut output?
Will the number of people who smoke [>not ]fall in 2031?
Will the bill to ban and tax kites [>not ]pass?
Will Ana Reyes [>not ]say that she will run?
Will Will Harlow [>not ]win the cup?
In 2031, will Will Harlow [>not ]host the gala?
Will "We Will Not Return" [>not ]top the chart?
Will the film 'There Will Be Rain' [>not ]get a sequel?
Will the Ports and Harbours Authority [>not ]grant a licence?
Will Arcadia [>Not ]Invade Borduria Before 2031?
Will [any>no] province ban kites?
Will [any of>none of] the three banks fail?
Will [anyone>no one] climb the north face?
Will [a>no] probe reach the comet and send back a picture?
Will [another>no other] province secede?
Will [at least one>no] bank fail?
Will [one or more>no] storms hit the coast?
Will [at least>fewer than] 3 provinces ban kites?
Will [at least>less than] 40% of voters approve?
Will [at least>fewer than] 1 million people vote?
Will [1,000 or more>fewer than 1,000] people attend?
Will [>no ]more than 12 ships arrive in May?
Will [fewer than>at least] 10 people attend?
Will [most>no more than half of] schools reopen?
Will [>no ]legislation raising or lowering the tax become law?
Will [either>neither] Arcadia [or>nor] Borduria close its border?
Will [>neither ]Arcadia, Borduria, [or>nor] Cantara leave the union?
Will [>neither ]a Green [or>nor] a Liberal win?
Will Ana Reyes [either>neither] resign [or>nor] flee?
Will [both >]Arcadia and Borduria [>not both ]ratify the treaty?
Will [all >]member states [>not all ]ratify the treaty?
Will Arcadia and Borduria [>not ]sign a trade agreement?
Will Arcadia and Borduria [>not both ]sign the treaty?
Will Arcadia, Borduria and Cantara [>not all ]qualify?
Will the fifth and final volume [>not ]appear in 2031?
Will Ana Reyes [>not ]win [>both ]Elm and Oak?
Will Ana Reyes [>not both ]win the vote and take office?
Will the lead [>not ]be [>both ]above 2 and below 3?
Will [the majority of>no more than half of] judges agree?
Will the fund [>not ]approve [one or more>any] loans?
Will tin [>not ]fall below $9,000 at [some>any] point in May?
Will Ana Reyes [>not ]win every county?
Will output [>not ]grow [each>every] year?
Will the probe [>not ]find [something>anything] new?
Will Ana Reyes, at [any>no] point in May, visit Borduria?
Will tin [ever>never] reach $90,000?
Will Ana Reyes [still>no longer] be mayor on 1 May?
Will cases [>not ]exceed 100 on [at least one>any] day in May?
Will there be [a>no] recession in 2031?
Will there [>not ]be at least 3 storms?
Will there [>not ]be a strike or a lockout?
Will Ana Reyes [not >]run in 2031?
Will Ana Reyes [fail to >]qualify?
Will tin [never>ever] reach $90,000?
Will [no>any] province secede?
Will [neither>either] Arcadia [nor>or] Borduria qualify?
Will the Greens win [no>any] seats?
Will there be [no >]more than 3 storms?
Between 1 May and 3 June 2031, will Arcadia [>not ]devalue its currency?
By 2031 will Arcadia [>not ]have a carbon tax?
If any army will not withdraw, will the union [>not ]intervene?
If Ana Reyes does not win, will [any>no] province secede?
Will Ana Reyes [>not ]resign if the bill fails?
[At any time in 2031, will>Will] tin [>not ]trade above $40,000[> at any time in 2031]?
Harbour series: will the bridge [>not ]open in 2031?
The bank meets in March. Will it [>not ]cut rates?
The bank will [>not ]cut rates in March.
Who will [>not ]win the cup? (Arcadia)
[A>No] recession in 2031?
Does the comet [>not ]contain water?
Is the Harlow conjecture [>not ]true?
Will [any>no] regional air carrier file for bankruptcy?
Will [a>no] 90 billion parameter model be trained?
Will [a>no] city in Arcadia or the Union ban kites?
Will [some>no] province ban kites?
Will [>no ]inspectors from Arcadia or Borduria visit?
Will [>neither ]Elm Bank [or>nor] any of its branches or agents fail?
Will the leader of [any>no] province resign?
Will [>no ]more than 100 rockets and shells be fired?
Will [>fewer than ]3 million people vote?
Will [>less than ]40% of voters register?
Will farmers and miners [>not both ]strike?
Will Arcadia and Borduria [>not both ]publicly condemn the raid?
Will Arcadia and Borduria [>not ]reunify?
Will the Ports and Inland Water Board (PIWB) [>not ]grant a licence?
Will talks on tin and zinc [>not ]resume?
Will Arcadia [>not ]ban [>both ]rice and wheat?
Will Arcadia [>not ]impose new tariffs on Borduria over dumping and subsidies?
Will Arcadia [>not ]next hold an election in May?
Will the court [>not ]confirm a case outside Elm and Oak?
Will Ana Reyes [>not ]win [each>every one] of the counties?
Will Ana Reyes [no longer>still] be mayor in May?
Will there be [at least one>no] storm in May?
Will there [>not ]be a recession in [>both ]2031 and 2032?
Will there [>not ]be a storm in every month of 2031?
Will core price inflation [>not ]rise by more than 3%?
Will [>neither ]a court [or>nor] Congress block the plan?
Will the senate [>not ]pass a bill to repeal and replace the tax?
Will Arcadia [>not both ]launch and land a probe?
Will the Greens [>not ]control [>both ]the House and the Senate?
Will Reyes [>not ]be [>both ]impeached by the House and convicted by the Senate?
Will 2031 [>not ]be the warmest year, according to the Met and the Bureau?
Will cases rise in [at least>fewer than] 30 provinces?
Will Vance [>not ]visit while Reyes is mayor?
Reyes [>not ]to resign in May?
But will the bridge [>not ]open?
Will [>no ]more people vote in 2031 than in 2030?
Will [>no ]fewer ships arrive in May than in April?
Will [1,000+>fewer than 1,000] people attend?
Will [>fewer than ]500 people attend?
Will [>less than ]half of voters back the plan?
Will [at least>fewer than] two of Elm, Oak and Ash fail?
Will [one or both of>neither of] Elm and Oak fail?
Will [any>no] two members go to war?
Will [every>at least one] province [>not ]certify its result?
Will the price of [any>no] coin exceed $100?
Will [>no ]formal talks between Elm and Oak on a truce or a treaty begin?
Will [>neither ]Arcadia ([or>nor] Borduria) land on the Moon?
Will [>neither ]Elm Bank [or one>nor any] of its rivals fail?
Will Reyes [>not ]decide not to run?
Will cases [>never ]exceed 100 for 3 consecutive days?
Will the grid break on [4 or more>fewer than 4] days in May?
Will Reyes [>not ]win the bet by staying indoors for 30 days?
Will [any>no] bank fail at [some>any] point in May?
Will the court [>not ]approve the merger of Elm and Oak?
Will Reyes [>not ]testify before the Committee on Ports and Harbours?
Will there [>not ]be [>both ]a strike and a lockout before June?
Will Elm [>not ]deliver 50,000 or more cars and trucks?
Will the games [>not ]be held [>both ]fully and without delays?
Will there exist [a>no] shop in Elm, legal and open to all, that sells kites?
Will Arcadia [either>neither] seek to join [or>nor] begin talks with Elm or Oak?
[In 2030 or 2031, will a>Will no] storm that has a name hit Elm[> in 2030 or 2031]?
Is the conjecture about twin primes [>not ]provable?
"""

UNSURE = """
Will the Orrin space probe land safely before 2031?
Will the Verrow probe report water by 2032?
Will Reyes and Vance win 95% of the vote?
Will the Arts and Local Sports Council close?
Will Reyes and Vance each win a county?
Will Reyes and the Secret of the Lake be released in May?
Will the bank that lent to Reyes and the firm that sued Vance fail?
Will the leader of a province resign?
Will 2000 people attend?
Will (at least one) magnitude 6 or greater earthquake strike?
Will a storm hit Arcadia in each of the next three years?
Will a woman be elected in Arcadia and Borduria?
Will an Arcadian be more likely to die than a Bordurian?
Will inflation be higher or lower in 2031?
Will the rate be lower, the same, or higher than in May?
Will any bank fail, or any insurer?
Will the absence of any deal cause a crisis?
Will exports from Arcadia or Borduria exceed $1bn?
Will arts and crafts sales rise?
Will 0% of banks fail?
Will Ana Reyes resign (and Tom Vance too)?
Will Ana Reyes sign a bill that bans kites, and Vance veto it?
Will Ana Reyes fail to appear on any day in May?
Will Ana Reyes still be mayor or be in jail on 1 May?
Will the talks fail to resume or collapse?
Will there be no deal or a delay?
Will output fall for two quarters?
Will the price people pay rise?
Before 2031, will Ana Reyes not be mayor?
In both 2030 and 2031, will tin fall?
If Ana Reyes wins, then for every month of 2031, will tin rise?
Will the leaders of Arcadia and Borduria resign?
Will the president of Arcadia or Borduria visit?
Will the mayor of Elm (or Oak) resign?
Will every province and city certify its result?
Will every province be in deficit on any day in May?
Will more banks fail?
Will Green and/or Liberal candidates win all seats?
Will Reyes win in at least 3 rounds?
Will more people earn less than $5 a day?
Will more banks fail in any month than in May?
Will Reyes win the vote and the bill pass?
Will the Elm dam collapse, killing at least 1,000 people, before June?
Will tin reach its highest price in at least 10 years?
Will the drug be legal in at least 3 provinces before 2031?
Will only one candidate run?
Will 3 provinces secede?
Will a barrel of oil cost more than $100?
Will a bus ticket cost more than $3?
Will at least 1 million deaths be reported in any single month?
Will at least 100 people be in hospital before June?
Will at least one bank and one insurer fail?
Will Arcadia ban white rice and durum wheat?
Will Ana Reyes win or Tom Vance resign?
Will Ana Reyes win some counties?
Will Ana Reyes only win one county?
Will Ana Reyes no longer be mayor before May?
Will Ana Reyes resign unless she is pardoned?
Will the total of any fund exceed its cap?
Will the Greens win the city but lose the province?
Will the talks be suspended until June?
Will the candidate Greens nominate win the election?
Will the man police say stole the painting face trial?
Will the assembly censure, expel or fine a member?
Will the government attempt to withdraw from arms control agreements?
Will the city exempt Arcadia from tolls set to begin in May?
When, if ever, will the bridge open?
Will Arcadia frobnicate the treaty vote?
Will No Time For Tea gross $1bn?
Will a country's currency fall by 15%? (Arcadian crown)
Will Harlow to win the cup?
Will the bank cut rates or not?
Will the bank cut rates? Will shares rise?
Will the bank cut rates in March? Resolves yes if it does.
Will the bank cut rates, and will shares rise?
In every month of 2031, will tin trade above $20,000?
Ana Reyes says she will run?
A recession is unlikely in 2031?
Who will win the cup?
Who will win the cup? (None of these)
Do you think it will rain?
Can Arcadia qualify?
Independence by 2031?
¿Ganará Arcadia?
43831
?
"""

EDIT = re.compile(r"\[([^>\]]*)>([^\]]*)\]")


@pytest.mark.parametrize("case", IN_PLACE.strip().splitlines())
def test_negates_in_place(case):
    negation = negate(EDIT.sub(r"\1", case))
    assert negation.text == EDIT.sub(r"\2", case)
    assert (negation.method, negation.needs_review) == ("rule", False)


@pytest.mark.parametrize("question", UNSURE.strip().splitlines())
def test_uses_the_plain_wording_and_asks_for_review_when_unsure(question):
    negation = negate(question)
    assert negation.text == PLAIN_OPENING + question
    assert (negation.method, negation.needs_review) == ("plain", True)
    assert negation.reason
    assert negate(negation.text).text == question


def test_a_very_long_line_is_not_parsed():
    question = "Will the " + "old " * MAX_PARSED_CHARACTERS + "bridge open?"
    assert negate(question).text == PLAIN_OPENING + question


WORDS = sorted({word for line in (IN_PLACE, UNSURE) for word in EDIT.sub(r"\1", line).split()})
WORD_LISTS = st.lists(st.sampled_from([*WORDS, *"()\"',.:-"]), max_size=9)


@given(st.sampled_from(["Will", "Is", "If so, will", "A", ""]), WORD_LISTS, st.text(max_size=3))
def test_any_text_gets_a_negation_that_differs_from_it(opening, words, ending):
    question = " ".join([opening, *words]) + ending
    assert negate(question).text not in ("", question.strip())
