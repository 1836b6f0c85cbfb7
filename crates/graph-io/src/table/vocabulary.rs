//! The usual names of columns.

use super::Row;
use crate::Role;

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Meaning {
    Source,
    Target,
    Relation,
    Weight,
    Time,
    Node,
    Label,
    Split,
    /// What a node is called on screen.
    Name,
}

use Meaning::{Label, Name, Node, Relation, Source, Split, Target, Time, Weight};

/// Words that add nothing to a column's name, as in `FromNodeId` or Neo4j's `weight:float`.
const FILLERS: &str = "id node vertex entity edge index idx int long float double string";

/// What nodes often are. These name no part, but a row of them is likelier a header than data.
const NOUNS: &str = "user person friend member account customer client author actor character item \
    product paper page gene protein airport city 用户 好友";

impl Meaning {
    const ALL: [Self; 9] = [Source, Target, Relation, Weight, Time, Node, Label, Split, Name];

    /// The most telling name comes first.
    fn names(self) -> &'static str {
        match self {
            Source => {
                "source src from head subject start origin sender citing follower parent u h s 1 a \
                 起点 头实体 源 源节点 起始节点 主语 实体1 节点1"
            }
            Target => {
                "target dst to tail object end destination dest tgt receiver recipient cited \
                 followee child v t o 2 b 终点 尾实体 目标 目标节点 终止节点 宾语 实体2 节点2"
            }
            Relation => {
                "relation predicate relationship rel relationtype relationshiptype reltype type \
                 etype interaction r p 关系 关系类型 谓语 类型"
            }
            Weight => "weight weights strength w value count gewicht poids peso 权重",
            Time => "time timestamp date datetime ts year 时间 日期",
            Node => "node id vertex entity 节点 编号 实体",
            Label => "label labels class classlabel category target y 标签 类别 分类",
            Split => "split set subset partition 划分",
            Name => "name title displayname 名称 姓名",
        }
    }

    /// How telling `name` is of this meaning, 0 being the most.
    pub fn rank(self, name: &str) -> Option<usize> {
        let words = words(name);
        let telling: Vec<&str> =
            words.iter().map(String::as_str).filter(|w| !is_filler(w)).collect();
        let key = match telling[..] {
            // `node_id` and `personId:ID` are ids, while `edge_id` is not a node's.
            _ if name.to_lowercase().split('(').next()?.ends_with(":id") => "node".to_owned(),
            [] => words.first()?.clone(),
            // These mean something only in the likes of `node_1`.
            ["1" | "2" | "a" | "b"] if words.len() == 1 => return None,
            _ => telling.concat(),
        };
        self.names().split_whitespace().position(|known| known == key)
    }

    /// Whether `name` starts or ends with a name of this meaning, as `from_account` does.
    pub fn is_hinted_by(self, name: &str) -> bool {
        let words = words(name);
        let is_name =
            |word: &String| word.len() > 1 && self.names().split(' ').any(|it| it == word);
        words.first().is_some_and(is_name) || words.last().is_some_and(is_name)
    }
}

fn is_filler(word: &str) -> bool {
    FILLERS.split(' ').any(|filler| filler == word)
}

/// The words of a name in lower case, without any remark in brackets: `FromNode2` has three.
pub(super) fn words(name: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let mut before = ' ';
    for letter in name.chars().take_while(|&letter| letter != '(') {
        let starts_word = !before.is_alphanumeric()
            || (before.is_lowercase() && letter.is_uppercase())
            || before.is_numeric() != letter.is_numeric();
        match words.last_mut() {
            _ if !letter.is_alphanumeric() => {}
            Some(word) if !starts_word => word.extend(letter.to_lowercase()),
            _ => words.push(letter.to_lowercase().collect()),
        }
        before = letter;
    }
    words
}

/// Whether `cell` is the usual name of any column.
pub(super) fn is_usual(cell: &str) -> bool {
    Meaning::ALL.iter().any(|meaning| meaning.rank(cell).is_some())
}

/// Whether `cell` is a kind of node, or starts or ends with the usual name of any column.
pub(super) fn is_suggestive(cell: &str) -> bool {
    let is_noun = |word: &String| NOUNS.split(' ').any(|noun| noun == word);
    is_usual(cell)
        || matches!(&words(cell)[..], [word] if is_noun(word))
        || Meaning::ALL.iter().any(|meaning| meaning.is_hinted_by(cell))
}

/// Whether `row` names the columns that a table of `role` is built on.
pub(crate) fn names_key_columns(row: &Row, role: Role) -> bool {
    let names = row.cells().filter(|cell| cell.contains(char::is_alphabetic));
    let has = |meaning: Meaning| names.clone().any(|cell| meaning.rank(cell).is_some());
    match role {
        Role::Edges | Role::Triples => has(Source) && has(Target),
        Role::Queries => has(Relation) && (has(Source) || has(Target)),
        Role::Nodes | Role::Labels | Role::Features => has(Node) && (has(Label) || has(Split)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_headers_of_other_tools_are_known() {
        for name in ["Source", "FromNodeId", ":START_ID(Person)", "node_1", "ID 1", "头实体"] {
            assert!(Source.rank(name).is_some(), "{name}");
        }
        for (meaning, name) in [
            (Node, "personId:ID"),
            (Node, "Node ID"),
            (Relation, ":TYPE"),
            (Weight, "weight:float"),
        ] {
            assert!(meaning.rank(name).is_some(), "{name}");
        }
    }

    #[test]
    fn plain_ids_are_not_names_of_columns() {
        for cell in ["a", "1", "2", "ann", "edge_id", ""] {
            assert!(!is_usual(cell), "{cell}");
        }
    }
}
