// The effects of covariates: the findings in words, each term's chart, and the groups that it compares.
"use strict";

function mountEffects(effects) {
  const { terms, groups, categories, level, is_change } = effects;
  const outcomes = categories ? [...categories.keys()] : KEPT;
  const chosenOutcome = categories ? bindSelect("category", "category", categories) : chosenTopic;
  const outcomeName = (k) => (categories ? categories[k] : nameOf(k));
  const outcomeKeys = (k) => (categories ? { category: categories[k] } : { topic: numbersOf(k)[0] });
  const unit = categories ? "documents" : "words";
  const signed = (text) => text.replace(/^-(?=[0.]+%?$)/, "").replace("-", "−");
  const share = (value) => (known(value) ? signed(percent(value)) : "");
  // Rounded up, so that one which does not pass is never shown as if it did.
  const probability = (value) => (!known(value) ? "" : value < 0.001 ? "<0.001" : (Math.ceil(1000 * value - 1e-9) / 1000).toFixed(3));
  const isClear = (term, k) => !is_change || (known(term.q[k]) && term.q[k] <= effects.rate);
  const pairOf = (term) => term.groups?.map((n) => groups[n]) ?? [];

  /** Spell a term's figures in points, to two digits of its usual margin of error. */
  const pointsOf = remembered((term) => {
    const margins = outcomes.map((k) => 50 * (term.upper[k] - term.lower[k])).filter((each) => each > 1e-10).sort((a, b) => a - b);
    const places = clamped(1 - Math.floor(Math.log10(margins[margins.length >> 1] ?? 1)), 1, 10);
    return (value, plus = is_change) => (known(value) ? signed((100 * value).toFixed(places)).replace(/^(?=.*[1-9])(?=\d)/, plus ? "+" : "") : "");
  });

  /** What a term compares, where that is known, and else its name in the formula. */
  function titleOf(term) {
    const [first, second] = pairOf(term);
    if (!first) return term.title;
    return `${term.column}${term.is_slope ? ", for each unit" : `: ${first.label} against ${second.label}`}${term.note ? " (average)" : ""}`;
  }
  const termPlace = terms.length ? bindSelect("term", "term", terms.map(titleOf)) : null;

  /** An effect in words, to follow the name of its topic or category. */
  function sentenceOf(term, k) {
    const [points, estimate, [first, second]] = [pointsOf(term), term.estimate[k], pairOf(term)];
    if (!known(estimate)) return " has too little data for an effect.";
    const range = `${level} interval ${interval(term.lower[k], term.upper[k], points)}`;
    if (!is_change) return ` takes ${points(estimate)}% of the ${unit} (${range}).`;
    const tests = ["p", "q"].map((name) => `${name} ${probability(term[name][k]).replace(/^<?/, (sign) => `${sign || "="} `)}`).join(", ");
    const end = `${effects.is_adjusted && first ? ", with the other columns held equal" : ""} (${range}; ${tests}).`;
    const size = `${points(Math.abs(estimate), false)} percentage points ${estimate < 0 ? "less" : "more"} of the ${unit}`;
    if (!first) return ` takes ${size}, by the term ${quoted(term.title)}${end}`;
    if (term.is_slope) return ` takes ${size} for each unit of ${term.column}${end}`;
    const levels = [first, second].map((group) => group.predicted[k]);
    const sized = ({ label, size: n_documents }) => `${quoted(label)} (${counted(n_documents, "document")})`;
    const agree = levels.every((each) => each >= 0 && each <= 1) && Math.abs(levels[0] - levels[1] - estimate) < 5e-4;
    return ` takes ${size} where ${term.column} is ${sized(first)} than where it is ${sized(second)}${agree ? `: ${levels.map(share).join(" against ")}` : ""}${end}`;
  }

  const outcomeLink = (k, more = {}) => (categories ? element("b", {}, bdi(categories[k])) : topicLink(k, "Topic ", more));

  /** The outcome whose curve spans the most, for a column that has no one slope. */
  function curveFinding({ name, x, estimate }, place) {
    const [[k, values]] = outcomes.map((each) => [each, estimate.map((row) => row[each] ?? 0)]).sort(([, a], [, b]) => spanOf(b) - spanOf(a));
    const [least, most] = extent(values).map((value) => `${share(value)} at ${stepText(x, x[values.indexOf(value)])}`);
    const see = button(() => { view.set(outcomeKeys(k)); goTo(`trend-${place}-title`); }, "See its curve");
    return element("li", {}, element("p", {}, outcomeLink(k), ` varies most along ${name}: between ${least} and ${most}. This describes its curve, and is no test. `, see));
  }
  const spanOf = (values) => extent(values).reduce((low, high) => high - low);
  const stepText = (x, value) => String(Number(value.toFixed(clamped(Math.ceil(-Math.log10(spanOf(x) / 100 || 1)) - 1, 0, 10) + (spanOf(x) < 100))));

  function findingOf({ column, n_clear, n_tested, largest }) {
    const sentences = largest.map(([n, k]) => {
      const keys = { term: titleOf(terms[n]), ...outcomeKeys(k) };
      const text = !terms[n].groups ? "See all" : DATA.search && effects.has_documents ? "Read documents from each group" : "Compare the groups";
      return element("p", {}, outcomeLink(k, keys), sentenceOf(terms[n], k), " ", button(() => { view.set(keys); goTo(terms[n].groups ? "compared-title" : "effect-title"); }, text));
    });
    const count = `${n_clear ? grouped(n_clear) : "None"} of the ${counted(n_tested, "effect")} of ${column} ${n_clear === 1 ? "passes" : "pass"} a false discovery rate of ${asPercent(effects.rate)}.`;
    const rest = !n_clear ? " That does not show that there is none: see the intervals." : n_clear > largest.length ? ` The largest${largest.length > 1 ? " each way are" : " is"} above.` : "";
    return element("li", {}, ...sentences, is_change ? element("p", { className: n_clear ? "caption" : "" }, count, rest) : "");
  }

  const tested = new Set(effects.findings.map((each) => each.column));
  byId("stated").append(...effects.findings.map(findingOf), ...effects.trends.flatMap((trend, n) => (tested.has(trend.name) || !outcomes.length ? [] : [curveFinding(trend, n)])));

  function mountTerms() {
    const term = () => terms[termPlace()];
    const ranked = () => outcomes.toSorted((a, b) => (term().estimate[b] ?? -Infinity) - (term().estimate[a] ?? -Infinity) || 0);
    const x_label = is_change ? `Change in the ${effects.measure}, in percentage points` : `Each ${effects.measure}, in percent`;
    const sample = (name, ink) => ({ name, ink, row: { value: 13, low: 2, high: 24 } });
    const passes = `a false discovery rate of ${asPercent(effects.rate)}`;
    const showChart = mount("effect", {
      draw(width) {
        const [order, { estimate, lower, upper }] = [ranked(), term()];
        const rows = order.map((k) => ({
          label: outcomeName(k), text: pointsOf(term())(estimate[k]) || "too little data", ink: isClear(term(), k) ? "main" : "edge", chosen: k === chosenOutcome(),
          ...(known(estimate[k]) && { value: 100 * estimate[k] }), ...(known(lower[k]) && { low: 100 * lower[k], high: 100 * upper[k] }),
        }));
        const key = is_change ? [sample(`Passes ${passes}`, "main"), sample("Does not", "edge")] : [];
        return rowChart({ rows, x_label, zero: true, key, onpick: (row) => view.set(outcomeKeys(order[row])) }, width);
      },
      table() {
        const [{ estimate, lower, upper, p, q }, points] = [term(), pointsOf(term())];
        const cells = (k) => [outcomeName(k), points(estimate[k]), interval(lower[k], upper[k], points), ...(is_change ? [p[k], q[k]].map(probability) : [])];
        return [[categories ? "Category" : "Topic", is_change ? "Effect, in points" : "Share, in percent", `${level} interval`, ...(is_change ? ["p", "q"] : [])], ...ranked().map(cells)];
      },
    });

    /** The two groups' shares, at each step from the chart of shares to the effect. */
    function stepsOf(k) {
      const pair = pairOf(term());
      const column = DATA.columns.find((each) => each.name === term().column);
      const listed = pair.map(({ label }) => column?.shares[column.groups.indexOf(label)]?.[k]);
      const [byTokens, byDocuments, predicted] = ["by_tokens", "by_documents", "predicted"].map((name) => pair.map((group) => group[name]?.[k]));
      if (!byTokens.every(known)) return [];
      const counting = effects.is_weighted ? "Counting each document by its survey weight" : "Counting each document once, however long";
      const isLast = byDocuments.every((value, n) => Math.abs(value - predicted[n]) < 1e-5);
      return [
        [`The model's weights, as in “Shares by”`, listed],
        [`Without their pull towards the prior${effects.is_refitted ? ", from refitted topics" : ""}`, byTokens],
        ...(isLast ? [] : [[counting, byDocuments]]),
        [`${isLast ? counting : "Allowing for the rest of the formula"}: the effect`, predicted],
      ].filter(([, values]) => values.every(known));
    }

    async function examplesOf(group, k) {
      const pattern = patternOfWords(categories ? [] : leadingWords().map((row) => row.label));
      const rows = await Promise.all(group.examples[k].map(async ([place, weight]) => {
        const { id, labels, text } = await documentAt(place);
        return documentRow(id, [...labelsOf(labels), ...(categories ? [] : [`${percent(weight, 0)} this topic`])], text ? passageOf(text, pattern) : "", text ? place : undefined);
      }));
      if (!rows.length) rows.push(element("li", {}, DATA.search.only_best ? "This file holds none of them." : "There are none."));
      return element("div", {}, element("h4", {}, bdi(`${term().column}: ${group.label}`), ` (${counted(group.size, "document")})`), element("ol", { className: "documents" }, ...rows));
    }

    async function showCompared() {
      const [shown, k] = [term(), chosenOutcome()];
      const [pair, steps, points] = [pairOf(shown), shown.groups ? stepsOf(k) : [], pointsOf(shown)];
      byId("compared-sentence").replaceChildren(outcomeLink(k), sentenceOf(shown, k), isClear(shown, k) || !known(shown.estimate[k]) ? "" : ` That does not pass ${passes}.`);
      byId("steps").hidden = steps.length < 2;
      const cells = ([name, [first, second]]) => [name, share(first), share(second), points(first - second)];
      byId("steps-table").replaceChildren(tableOf("", [["Measured by", ...pair.map((group) => group.label), "Difference"], ...steps.map(cells)]));
      byId("examples").hidden = !pair.length;
      const lists = DATA.search && effects.has_documents ? await Promise.all(pair.map((group) => examplesOf(group, k))) : [];
      if (shown === term() && k === chosenOutcome()) byId("example-lists").replaceChildren(...lists);
    }

    view.watch(["term", "topic", "category"], () => {
      byId("effect-title").replaceChildren(bdi(term().groups ? `Effect of ${titleOf(term())}` : term().title));
      byId("effect").querySelector(".remarks").textContent = term().note;
      showChart();
      return showCompared();
    });
  }

  function mountTrend({ name, x, observed, ...trend }, place) {
    const own = (rows) => rows.map((row) => row[chosenOutcome()]);
    const curves = () => [trend.estimate, trend.lower, trend.upper].map(own);
    const measure = effects.measure.replace(/^./, (letter) => letter.toUpperCase());
    const show = mount(`trend-${place}`, {
      draw(width) {
        const [y, low, high] = curves();
        const means = { name: "Observed means", style: "point", ink: "soft", x: observed.x, y: own(observed.y) };
        return axesChart({ series: [means, { name: "Predicted", style: "line", x, y, low, high }], band: `${level} band`, shares: true, x_label: name, y_label: measure }, width);
      },
      table() {
        const [y, low, high] = curves();
        const nearest = observed.x.map((at) => x.reduce((best, step) => (Math.abs(step - at) < Math.abs(best - at) ? step : best)));
        const near = (step) => own(observed.y).filter((_, n) => nearest[n] === step).map(share).join(", ");
        const cells = (step, n) => [stepText(x, step), share(y[n]), interval(low[n], high[n], percent), near(step)];
        return [[name, measure, `${level} band`, "Observed nearby"], ...x.map(cells)];
      },
    });
    view.watch(["topic", "category"], show);
  }

  view.watch(["category"], () => {
    for (const each of document.querySelectorAll(".chosen-category")) each.replaceChildren(bdi(categories[chosenOutcome()]));
  });
  if (terms.length) mountTerms();
  effects.trends.forEach(mountTrend);
}

if (DATA.effects) mountEffects(DATA.effects);
